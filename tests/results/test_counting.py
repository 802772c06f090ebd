from datetime import date, timedelta

import pytest

from ivf.chance import cdc
from ivf.record.alerts import Thresholds
from ivf.record.as_of import complete
from ivf.results.counting import count_results
from ivf.results.measures import Event, Measure, Per
from ivf.results.rates import Rate, Standing
from ivf.results.register import national_figure
from ivf.transfer.register import register_rows

TODAY = date(2027, 1, 1)
START, RETRIEVAL, TRANSFER, CUMULATIVE = (Measure("own", "fresh", per) for per in Per)
FROZEN = Measure("own", "frozen", Per.TRANSFER)


def cycle(cycle_id="", start=date(2023, 3, 1), **values):
    identity = {"patient_id": cycle_id[0], "cycle_id": cycle_id} if cycle_id else {}
    return {**identity, "start_date": start, "age": 32, **values}


def transfer(*identity, **values):
    return cycle(*identity, embryos_transferred=1, **values)


def count(rows):
    return count_results(complete(rows), TODAY, Thresholds())


def counts(rate):
    return rate.events, rate.cases, rate.unknown


def test_failures_that_are_known_early_do_not_lower_a_recent_rate():
    recent = TODAY - timedelta(weeks=20)
    results = count([transfer("", recent, heartbeats=0), transfer("", recent, heartbeats=1)])
    assert counts(results.rate(TRANSFER, Event.PREGNANCY)) == (1, 2, 0)
    assert results.rate(TRANSFER, Event.LIVE_BIRTH) == Rate(not_due=2)


def test_a_transfer_without_its_number_of_embryos_or_outcome_is_unknown_and_no_freeze_all():
    results = count([cycle(transfer_day=5, embryos_frozen=3)])
    assert counts(results.rate(TRANSFER, Event.PREGNANCY)) == (0, 1, 1)
    assert not results.freeze_alls


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({"source_cycle_id": "a1", "live_births": 1}, (1, 1, 0)),
        ({"source_cycle_id": "a1", "heartbeats": 1}, (0, 1, 1)),
        ({"source_cycle_id": "a1", "live_births": 1, "start_date": date(2024, 6, 1)}, (0, 1, 0)),
        ({"live_births": 1}, (0, 1, 1)),
        ({"heartbeats": 0}, (0, 1, 0)),
        ({"live_births": 1, "egg_source": "donor"}, (0, 1, 0)),
    ],
    ids=["born", "not followed up", "after a year", "untraced birth", "untraced failure", "a donor's"],
)
def test_a_retrieval_is_credited_with_its_own_frozen_transfers_of_one_year(later, expected):
    rows = [
        transfer("a1", heartbeats=0, embryos_frozen=2),
        transfer("a2", date(2023, 8, 1), cycle_type="frozen") | later,
    ]
    assert counts(count(rows).rate(CUMULATIVE, Event.LIVE_BIRTH)) == expected


def test_a_history_without_its_frozen_cycles_does_not_say_what_became_of_frozen_embryos():
    results = count([transfer("a1", heartbeats=0, embryos_frozen=2)])
    assert counts(results.rate(CUMULATIVE, Event.LIVE_BIRTH)) == (0, 1, 1)


def test_an_egg_donor_is_not_counted_as_a_failure():
    given = transfer("b1", cycle_type="frozen", egg_source="donor", source_cycle_id="a1", live_births=1)
    results = count([cycle("a1", oocytes=15, embryos_frozen=4), given])
    assert {measure.eggs for measure in results.measures} == {"donor"}


def test_a_year_that_holds_only_transfers_gives_no_rate_per_start():
    results = count([transfer(heartbeats=0)] * 50 + [cycle("", date(2024, 1, 1), cancelled="poor_response")])
    assert results.years_of_transfers_only == [2023]
    assert [results.rate(each, Event.PREGNANCY).cases for each in (START, TRANSFER)] == [1, 50]


def test_a_long_history_without_any_twins_does_not_claim_a_twin_rate_of_nought():
    twins = count([transfer(heartbeats=1)] * 200).rate(TRANSFER, Event.TWIN_PREGNANCY)
    assert twins.has_too_many_unknown


def test_the_interval_is_wilsons_and_allows_for_the_unknown():
    # Newcombe 1998, table I: 81 of 263 is 0.2553 to 0.3662.
    assert Rate(263, 81).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Rate(263, 70, unknown=11).interval[1] == pytest.approx(0.3662, abs=1e-4)
    assert [rate.is_telling for rate in (Rate(29, 9), Rate(30, 9), Rate(100, 10, unknown=11))] == [False, True, False]


def test_the_national_figure_is_given_only_for_like_cycles():
    assert national_figure(START, 0, Event.LIVE_BIRTH) == (5982, 16374)
    assert national_figure(TRANSFER, 0, Event.LIVE_BIRTH) == (5982, 16374 - 466 - 1155)
    assert national_figure(FROZEN, 35, Event.PREGNANCY) == (2101, 5213)
    unlike = [(START, None), (START, 45), (CUMULATIVE, 0), (RETRIEVAL, 0), (Measure("donor", "fresh", Per.TRANSFER), 0)]
    assert [national_figure(*each, Event.LIVE_BIRTH) for each in unlike] == [None] * 5


def test_a_clinic_that_is_a_sample_of_the_register_does_as_expected():
    results = count(register_rows()[::20])
    for measure in (START, TRANSFER, FROZEN):
        births = results.rate(measure, Event.LIVE_BIRTH)
        assert births.expected == pytest.approx(births.value, abs=0.03)


def test_the_expected_rate_is_compared_among_those_whom_the_model_covers():
    results = count([cycle(oocytes=0)] * 40 + [cycle(age=55, live_births=1)] * 60)
    births = results.rate(CUMULATIVE, Event.LIVE_BIRTH)
    assert (births.covered, births.value, births.standing) == (40, 0.6, Standing.BELOW)
    assert births.expected == pytest.approx(cdc.live_births(32, 25)[0])

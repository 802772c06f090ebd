"""The chain's properties, and its agreement with published models. Nothing here needs a database."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from ivf.chance import sart
from ivf.forecast.chain import Chain
from ivf.forecast.course import course, in_brief
from ivf.forecast.known import Lot, Standing, Stock
from ivf.forecast.outlook import objection, outlooks, prospect, published
from ivf.forecast.stages import STAGES, ChainStage
from ivf.forecast.steps import PUBLISHED, Shape
from ivf.record.grades import read_grades
from ivf.transfer.candidates import Candidate, Case
from ivf.transfer.table import planning_table
from tests.forecast.outside import goldman, simulate, treatments

COLUMNS = ("oocytes", "mature_oocytes", "fertilised", "blastocysts", "embryos_frozen")
# Its rates fall steeply with the count, and its cycles differ widely.
AWKWARD = Chain({stage: step._replace(shape=Shape(0.5, -3, -0.8, 1)) for stage, step in PUBLISHED.items()})
SOURCES = pytest.mark.parametrize(
    "sources", [published(), published()._replace(chain=AWKWARD)], ids=["published", "odd"]
)


def forecasts(rows, sources=None):
    return outlooks([Standing.of(each) for each in treatments(rows)], sources or published())


def chances(rows, sources=None):
    return np.array([each.children.one for each in forecasts(rows, sources)])


@SOURCES
def test_every_distribution_sums_to_one_and_its_range_holds_its_mean(sources):
    rng = np.random.default_rng(0)
    rows = [{"age": rng.uniform(18, 50), "amh_ng_ml": rng.uniform(0, 30)} for _ in range(20)]
    rows += [{"age": rng.uniform(18, 50), name: int(rng.integers(121))} for name in COLUMNS * 4]
    for outlook in forecasts(rows, sources):
        assert outlook.stages
        for each in outlook.stages.values():
            assert each.chances.sum() == pytest.approx(1, abs=1e-8)
            assert each.chances.min() >= 0
            assert each.low <= each.mean <= each.high
            assert each.chances[each.low : each.high + 1].sum() >= 0.8


@SOURCES
@pytest.mark.parametrize("name", [*COLUMNS, "euploid"])
def test_a_higher_count_never_lowers_the_chance(name, sources):
    for age in (29, 43):
        found = np.array([each.children for each in forecasts([{"age": age, name: n} for n in range(1, 61)], sources)])
        assert (np.diff(found, axis=0) >= -1e-12).all()
        assert (found[:, 1] <= found[:, 0]).all()


@SOURCES
@pytest.mark.parametrize("known", range(5))
def test_todays_chance_is_the_average_over_the_next_count(known, sources):
    row = {"age": 37, "amh_ng_ml": 1.2, **dict(list(zip(COLUMNS, (12, 9, 7, 4), strict=False))[:known])}
    [today] = forecasts([row], sources)
    weights = today.stages[STAGES[known]].chances
    ended = {"embryos_transferred": 0} if STAGES[known] is ChainStage.USABLE else {}
    then = forecasts([row | ended | {COLUMNS[known]: n} for n in range(len(weights))], sources)
    assert weights @ [each.children for each in then] == pytest.approx(today.children, abs=1e-8)


def test_the_chain_agrees_with_a_plain_simulation_of_it():
    [outlook] = forecasts([{"age": 38, "oocytes": 11}])
    by_usable = [0, *chances([{"age": 38, "embryos_frozen": n} for n in range(1, 12)])]
    drawn = simulate(np.full(100_000, 11), 38, np.random.default_rng(0))
    for stage, counts in drawn.items():
        exact = outlook.stages[stage].chances
        assert exact == pytest.approx(np.bincount(counts, minlength=12)[: len(exact)] / len(counts), abs=0.008)
    assert outlook.children.one == pytest.approx(np.take(by_usable, drawn["usable"]).mean(), abs=0.005)


def test_children_follow_from_single_transfers_in_turn():
    def children(*grades):
        frozen = [Candidate(read_grades(f"D5 {grade}")[0], egg_age=33) for grade in grades]
        [treatment] = treatments([{"age": 33, "cycle_type": "frozen", "egg_age": 33}])
        return outlooks([Standing.of(treatment)._replace(stock=Stock(frozen=frozen))], published())[0].children

    good, poor, both = children("4AA"), children("3CC"), children("3CC", "4AA")
    assert good.one > 2 * poor.one
    assert good.two == 0
    assert both == pytest.approx((1 - (1 - good.one) * (1 - poor.one), good.one * poor.one), abs=0.005)


def test_on_day_one_the_chance_is_near_sarts():
    women = [(age, amh) for age in range(29, 44) for amh in (0.5, 1, 1.5, 2, 2.5, 3, 3.5)]
    ours = chances([{"age": age, "amh_ng_ml": amh} for age, amh in women])
    theirs = np.array([sart.live_births(age, 25, amh)[0] for age, amh in women])
    assert np.abs(ours - theirs).max() <= 0.06
    assert (ours / theirs).max() <= 1.5


def test_for_frozen_eggs_the_chance_is_near_goldmans():
    women = [(age, eggs) for age in range(28, 45) for eggs in (1, 5, 10, 15, 20, 25, 30, 40)]
    ours = chances([{"age": age, "cycle_type": "egg_freezing", "mature_oocytes": eggs} for age, eggs in women])
    assert np.abs(ours - [goldman(*woman) for woman in women]).max() <= 0.115


def test_the_chance_that_none_fertilises_is_the_uk_registers():
    cycles, none = Counter(), Counter()
    with Path(__file__).with_name("uk-fertilised-2015.csv").open() as file:
        for line in csv.DictReader(file):
            cycles[int(line["oocytes"])] += int(line["cycles"])
            none[int(line["oocytes"])] += int(line["cycles"]) * (line["fertilised"] == "0")
    ours = [each.stages["fertilised"].none for each in forecasts([{"age": 35, "oocytes": n} for n in cycles])]
    gaps = np.abs(np.array(ours) - [none[n] / cycles[n] for n in cycles])
    assert max(gaps.mean(), np.average(gaps, weights=list(cycles.values()))) <= 0.015


@pytest.mark.parametrize("cycle_type", ["fresh", "egg_freezing"])
def test_the_eggs_named_for_a_chance_are_the_fewest_that_reach_it(cycle_type):
    row = {"age": 34, "cycle_type": cycle_type}
    [outlook], [older] = forecasts([row]), forecasts([row | {"age": 44}])
    for wanted in (0.5, 0.75, 0.9):
        eggs = outlook.eggs_for(wanted)
        fewer, enough = chances([row | {"mature_oocytes": n} for n in (eggs - 1, eggs)])
        assert fewer < wanted <= enough
    assert older.eggs_for(0.9) is None


def test_eggs_count_at_the_age_at_which_they_were_frozen_or_given():
    warmed = {"age": 44, "cycle_type": "frozen_eggs", "eggs_warmed": 10}
    then, later, unknown, donor = chances(
        [
            {"age": 32, "cycle_type": "egg_freezing", "mature_oocytes": 10},
            warmed | {"egg_age": 32},
            warmed,
            warmed | {"egg_source": "donor", "amh_ng_ml": 0.01},
        ]
    )
    assert later == pytest.approx(then, abs=0.03)
    assert unknown < 0.15 < 0.55 < donor


def test_lots_of_one_age_count_as_one():
    [her] = treatments([{"age": 36, "cycle_type": "frozen", "egg_age": 33}])
    stocks = Stock(lots=[Lot(6, 33), Lot(8, 33)]), Stock(lots=[Lot(14, 33)]), Stock(lots=[Lot(6, 33), Lot(8, 41)])
    split, whole, mixed = outlooks([Standing.of(her)._replace(stock=stock) for stock in stocks], published())
    assert split.children == whole.children
    assert mixed.children.one < whole.children.one - 0.1
    assert split.no_embryo < 0.1


def test_testing_adds_no_births_and_results_replace_the_untested_rate():
    row = {"age": 41, "blastocysts": 4, "embryos_frozen": 4}
    untested, waiting, none, two = chances(
        [row, row | {"biopsied": 4}, *(row | {"biopsied": 4, "euploid": n} for n in (0, 2))]
    )
    assert waiting == untested
    assert none == 0
    assert two > untested + 0.1


@pytest.mark.parametrize("name", COLUMNS[:4])
def test_a_zero_at_any_stage_leaves_nothing(name):
    [outlook] = forecasts([{"age": 33, name: 0}])
    assert (outlook.children, outlook.no_embryo) == ((0, 0), 1)
    assert {(each.mean, each.high) for each in outlook.stages.values()} == {(0, 0)}


def test_after_a_day_3_transfer_no_blastocyst_does_not_mean_no_chance():
    row = {"age": 33, "fertilised": 2, "blastocysts": 0, "transfer_day": 3, "embryos_transferred": 2}
    assert 0.2 < chances([row | {"embryos_frozen": 0}])[0] == chances([row])[0] < 0.45


def test_a_very_low_reserve_has_stages_but_no_chance_until_there_are_eggs():
    before, after = forecasts([{"age": 33, "amh_ng_ml": 0.03}, {"age": 33, "amh_ng_ml": 0.03, "oocytes": 2}])
    assert before.children is None
    assert list(before.stages) == list(STAGES)
    assert 0.1 < after.children.one < 0.3


def test_her_own_rates_shift_her_next_forecast_only_part_of_the_way():
    earlier = {"patient_id": "A", "start_date": 2020, "age": 34, "mature_oocytes": 10, "fertilised": 1}
    now = {"patient_id": "A", "start_date": 2021, "age": 35, "mature_oocytes": 10}
    hers, donors, others = (
        forecasts(rows)[-1].stages["fertilised"].mean
        for rows in ([earlier, now], [earlier, now | {"egg_source": "donor"}], [now])
    )
    assert 4 < hers < others - 1
    assert donors == others


@pytest.mark.parametrize(
    ("counts", "named"),
    [
        ({"oocytes": 5, "mature_oocytes": 7}, r"Mature oocytes \(7\) is more than Oocytes \(5\)"),
        ({"mature_oocytes": 3, "fertilised": 4}, "Fertilised .* Mature oocytes"),
        ({"fertilised": 2, "blastocysts": 3}, "Blastocysts .* Fertilised"),
        ({"blastocysts": 2, "euploid": 3}, "Euploid .* Blastocysts"),
        ({"fertilised": 2, "embryos_frozen": 3}, "Embryos frozen .* Fertilised"),
        ({"cycle_type": "frozen_eggs", "eggs_warmed": 6, "eggs_survived": 3, "fertilised": 4}, "survived"),
    ],
)
def test_counts_that_contradict_each_other_are_declined_by_name(counts, named):
    with pytest.raises(Exception, match=named):
        raise objection(Standing.of(*treatments([{"age": 33, **counts}])))


def test_a_course_in_brief_has_the_chance_and_the_last_count_of_the_whole():
    counts = {"oocytes": 9, "mature_oocytes": 7, "fertilised": 2, "blastocysts": 1}
    for known in range(len(counts) + 1):
        [her] = treatments([{"age": 37, "amh_ng_ml": 2, **dict(list(counts.items())[:known])}])
        (now, lines), whole = in_brief(Standing.of(her), published()), course(Standing.of(her), published())
        assert now.children == pytest.approx(whole.now.children, abs=1e-12)
        assert [line.count for line in lines] == list(counts.values())[:known]
        assert [line.expected for line in lines[-1:]] == [line.expected for line in whole.lines[:known][-1:]]


def test_embryos_are_put_in_the_order_that_the_plan_gives_them():
    embryos = [Candidate(grade, egg_age=34) for grade in read_grades("3BC+4AA+8c1+5BA+morula")]
    for her in treatments([{"age": 36}, {"age": 41, "cycle_type": "frozen"}]):
        model, table = published().transfers, planning_table([Case(her, embryos)])
        assert model.merit(table) == pytest.approx(model.rating(table).merit, abs=1e-12)


def test_the_chance_alone_is_that_of_the_whole_forecast():
    rng, grades = np.random.default_rng(3), read_grades("4AA+3BB+5BC+8c1")
    made = {"age": 36, "embryos_transferred": 1}
    her, *transfers = treatments([{"age": 36}, made, made | {"hcg_positive": True}, made | {"heartbeats": 1}])

    def some():
        return [Candidate(grades[at], egg_age=34) for at in rng.integers(len(grades), size=rng.integers(3))]

    for transfer in [None, *transfers] * 5:
        stock = Stock(transfer, some(), some(), int(rng.random() < 0.2), [Lot(4, 33)] * int(rng.random() < 0.2))
        standing = Standing.of(her)._replace(stock=stock)
        alone, [whole] = prospect(standing, published()), outlooks([standing], published())
        assert alone.withheld is whole.withheld
        assert alone.children == pytest.approx(whole.children, abs=1e-12)

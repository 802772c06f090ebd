"""The dose rules, after any curve."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ivf.dose.curve import Prospect, curves
from ivf.dose.guideline import Limits, Response
from ivf.dose.rules import Finding, Risk, Woman, suggest
from ivf.record.earlier import Stimulation
from ivf.record.values import Reading

POLICY = Limits()
USUAL, HIGH, LOW = Woman(Reading(2), Reading(12)), Woman(Reading(5), Reading(12)), Woman(Reading(0.5), Reading(3))


def prospect(level, size=10, limits=POLICY, **others):
    return Prospect(next(curves(np.array([level]), np.array([size]), limits)), **others)


def after(*cycles, woman=USUAL, level=9, limits=POLICY):
    dated = tuple(each._replace(start=each.start or year) for year, each in enumerate(cycles, 2015))
    return suggest(woman._replace(stimulations=dated), prospect(level, limits=limits), limits)


def gave(oocytes, on, **others):
    return Stimulation(dose_iu=on, oocytes=oocytes, **others)


def ohss(on):
    return gave(11, on, ohss=True)


@pytest.mark.parametrize(
    ("cycles", "dose"),
    [
        ([], 187.5),  # 8.9 oocytes, where 300 IU gives 9.4
        ([ohss(225)], 137.5),
        ([ohss(150)], 112.5),
        ([ohss(None)], 137.5),
        ([gave(19, 125)], 112.5),
        ([gave(19, None)], 137.5),
        ([gave(None, 137.5, cancelled="over_response")], 125),
        ([ohss(150), ohss(225)], 112.5),
        ([ohss(225), gave(8, 112.5)], 112.5),
        ([ohss(150), gave(10, 162.5)], 162.5),
        ([ohss(150), gave(2, 225)], 225),
        ([ohss(150), gave(8, None)], 112.5),
        ([ohss(150), gave(2, None)], 112.5),
        ([ohss(150), gave(0, 225, cancelled="other")], 112.5),
        ([ohss(150), gave(None, 225)], 112.5),
        ([ohss(150)._replace(start=2020), gave(2, 225, start=2020)], 112.5),
        ([ohss(150), gave(2, 100)], 137.5),
        ([gave(2, 225)], 225),
        ([gave(None, 210, cancelled="poor_response")], 212.5),
        ([gave(1, 450)], 300),
        ([gave(2, 300), gave(0, 150, cancelled="other")], 300),
        ([gave(5, 225)], 225),
        ([gave(17, 112.5)], 112.5),
        ([gave(13, 150)], 150),
        ([gave(11, 212.5)], 212.5),
        ([gave(14, 300)], 225),
        ([gave(13, 112.5), ohss(225)], 112.5),
    ],
)
def test_her_earlier_cycles_bound_the_dose(cycles, dose):
    assert after(*cycles).dose_iu == dose


def test_where_the_rule_goes_under_the_policy_she_gets_its_least_dose():
    found = after(ohss(100))
    assert (found.dose_iu, found.finding, found.risks) == (100, Finding.OVER_CEILING, (Risk.EARLIER_OHSS,))


def test_a_low_responder_keeps_a_dose_above_the_guideline_if_the_policy_has_it():
    assert after(gave(2, 370), limits=Limits(highest_dose_iu=450)).dose_iu == 375


def test_the_cap_a_ceiling_and_a_high_marker_come_before_a_low_responders_dose():
    assert after(gave(2, 300), woman=HIGH).dose_iu == 137.5
    assert after(ohss(250), gave(2, 225), ohss(200), gave(2, None)).dose_iu == 137.5
    capped = after(gave(2, 300), level=15)
    assert (capped.finding, capped.risks) == (Finding.CAPPED, (Risk.CAP,))


def test_a_poor_response_to_a_low_dose_raises_it():
    assert after(gave(2, 125), woman=HIGH, level=4).dose_iu == 137.5


def test_an_unreachable_target_does_not_escalate_the_dose():
    # A level of 2 gives 2.08 at 300 IU, and is within half an oocyte of that from 125 IU on.
    found = after(woman=LOW, level=2)
    assert (found.dose_iu, found.finding) == (150, Finding.OUT_OF_REACH)


def test_the_guideline_never_lifts_her_to_a_dose_that_the_reference_puts_over_the_cap():
    tight = prospect(15, size=100)
    assert suggest(USUAL, tight, POLICY).dose_iu == 150
    found = suggest(USUAL, tight._replace(reference_excessive=0.3), POLICY)
    assert (found.dose_iu, found.risks) == (125, (Risk.CAP_BY_REFERENCE,))


def test_the_guideline_lifts_no_normal_responder_over_what_the_clinics_own_curve_needs():
    published = prospect(14.2, size=30)  # 11.7 oocytes at 125 IU, and 12.4 at 137.5
    assert suggest(USUAL, published, POLICY).dose_iu == 150
    assert suggest(USUAL, published._replace(is_published=False), POLICY).dose_iu == 137.5
    assert suggest(LOW, published._replace(is_published=False), POLICY).dose_iu == 150


def test_ohss_with_few_oocytes_earns_no_more_than_a_first_cycle_would():
    lowered = prospect(11, first=prospect(19))
    assert suggest(USUAL._replace(stimulations=(ohss(300),)), lowered, POLICY).dose_iu == 100


def readings(most):
    return st.builds(Reading, st.floats(0, most), st.sampled_from(["", "", "", "<", ">"]))


stimulations = st.builds(
    Stimulation,
    dose_iu=st.sampled_from([None, 75, 100, 112.5, 137.5, 150, 200, 210, 225, 300, 450]),
    oocytes=st.sampled_from([None, 0, 2, 3, 4, 9, 10, 13, 18, 19, 30]),
    cancelled=st.sampled_from(["", "", "", "poor_response", "over_response", "other"]),
    ohss=st.sampled_from([False, False, False, True]),
)


@st.composite
def cases(draw, least_cycles=0):
    limits = Limits(
        lowest_dose_iu=draw(st.sampled_from([50, 75, 100, 100, 150])),
        highest_dose_iu=draw(st.sampled_from([150, 300, 300, 450])),
        dose_step_iu=draw(st.sampled_from([8.3, 12.5, 25, 75])),
        target_oocytes=draw(st.integers(4, 18)),
        excessive_cap_pct=draw(st.integers(1, 50)),
    )
    cycles = draw(st.lists(stimulations, min_size=least_cycles, max_size=3))
    years = sorted(draw(st.integers(2018, 2024)) for _ in cycles)
    dated = tuple(each._replace(start=year) for each, year in zip(cycles, years, strict=True))

    is_published = draw(st.booleans())

    def any_prospect():
        level, size, by_reference = draw(st.floats(0.5, 30)), draw(st.floats(2, 60)), draw(st.sampled_from([0, 0, 0.6]))
        return prospect(level, size, limits, reference_excessive=by_reference, is_published=is_published)

    woman = Woman(draw(readings(5)), draw(st.none() | readings(30)), dated)
    return woman, any_prospect()._replace(first=any_prospect()), limits


many = settings(max_examples=150)


@many
@given(cases())
def test_no_suggestion_breaks_the_cap_when_a_lower_dose_would_keep_it(case):
    _, hers, limits = case
    found, cap = suggest(*case), limits.excessive_cap_pct / 100
    assert found.dose_iu == limits.doses[found.position]
    assert hers.curve.excessive[found.position] < cap or (found.position, found.finding) == (0, Finding.OVER_CAP)


@many
@given(cases(least_cycles=1), st.integers(0, 2))
def test_recording_ohss_in_any_earlier_cycle_never_raises_the_dose(case, which):
    woman, *rest = case
    cycles = list(woman.stimulations)
    cycles[which % len(cycles)] = cycles[which % len(cycles)]._replace(ohss=True)
    worse = suggest(woman._replace(stimulations=tuple(cycles)), *rest)
    assert worse.dose_iu <= suggest(*case).dose_iu
    assert Risk.EARLIER_OHSS in worse.risks


@many
@given(cases(least_cycles=1))
def test_after_ohss_the_dose_is_three_quarters_at_most_and_under_150(case):
    woman, hers, limits = case
    *earlier, last = woman.stimulations
    found = suggest(woman._replace(stimulations=(*earlier, last._replace(ohss=True))), hers, limits)
    assert found.position == 0 or (found.dose_iu < 150 and found.dose_iu <= 0.75 * (last.dose_iu or math.inf))


@many
@given(cases())
def test_a_day_one_dose_under_the_guideline_has_a_warning_and_a_high_marker_keeps_it_under_150(case):
    woman, hers, limits = case
    found = suggest(*case)
    if found.dose_iu < 150 and 150 in limits.doses and hers.is_published:
        assert found.risks
    if woman.amh_ng_ml.comparator == ">" or woman.amh_ng_ml.value > 3.4:
        assert found.position == 0 or found.dose_iu < 150


@many
@given(cases(), st.sampled_from([150, 210, 225, 300, 450]))
def test_a_low_responder_is_lowered_only_for_the_cap_a_ceiling_or_a_high_marker(case, dose):
    woman, hers, limits = case
    found = suggest(woman._replace(stimulations=(*woman.stimulations, gave(2, dose, start=2025))), hers, limits)
    assert found.signs.response is not Response.NORMAL
    assert found.dose_iu >= min(dose, limits.doses[-1]) or found.risks


@given(st.floats(0.5, 40), st.floats(1, 2))
def test_a_better_reserve_never_gets_a_higher_dose_for_a_target_that_both_can_reach(level, better):
    lesser, greater = after(level=level), after(level=level * better)
    assert greater.dose_iu <= lesser.dose_iu or lesser.finding is Finding.OUT_OF_REACH

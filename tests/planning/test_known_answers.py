"""The embryo-uterus values of Corani and others, without identical twinning."""

import numpy as np
import pytest

from ivf.record.treatment import from_row
from ivf.transfer.candidates import Candidate, Case
from ivf.transfer.outcomes import Draws, Outlook, outcomes
from ivf.transfer.planner import Objection, Reason, Rules, plan_transfers

NON_TOP, TOP, TOP_PLUS = 0.07, 0.21, 0.39
LIMIT_ONLY = {"per_pregnancy": False, "least_gain": 0}


def outlook(viable, receptive=0.78, splits=0.0):
    viable = np.array([viable])
    return Outlook(np.array([receptive]), viable, np.full(viable.shape[1], splits), viable * 0 + 0.9, viable * 0 + 1)


def plan(viable, **rules):
    case = Case(from_row({"age": 40}), [Candidate(egg_age=40)] * len(viable))
    chances = outlook(viable)._replace(receptive=np.full((1, len(viable)), 0.78))
    return next(plan_transfers([case], Draws(*chances), Rules(**rules)))


@pytest.mark.parametrize(
    ("viable", "pregnancy", "twins"),
    [
        ([TOP_PLUS], 0.3042, 0),
        ([TOP_PLUS, TOP_PLUS], 0.489762, 0.118638),
        ([TOP_PLUS, TOP], 0.404118, 0.063882),
        ([TOP, NON_TOP], 0.206934, 0.011466),
    ],
)
def test_singles_and_pairs(viable, pregnancy, twins):
    chances = outcomes(outlook(viable))
    assert (chances.pregnancy[0], chances.twins[0]) == pytest.approx((pregnancy, twins))


def test_three_embryos():
    chances = outcomes(outlook([NON_TOP, TOP, TOP_PLUS], receptive=0.26))
    assert 1 - chances.pregnancy[0] == pytest.approx(0.85652342)
    assert chances.pregnancy[0] - chances.twins[0] == pytest.approx(0.11424374)
    assert chances.twins[0] == pytest.approx(0.02774226 + 0.00149058)


def test_one_embryo_gives_twins_by_splitting_and_a_birth_follows_a_heartbeat():
    chances = outcomes(outlook([TOP_PLUS], splits=0.025))
    assert chances.twins_per_pregnancy[0] == pytest.approx(0.025)
    assert chances.live_birth[0] == pytest.approx(0.3042 * (0.975 * 0.9 + 0.025))


@pytest.mark.parametrize(("limit", "chosen"), [(0.15, (0, 1)), (0.10, (0, 2)), (0.02, (0,))])
def test_the_limit_alone_picks_the_best_that_passes(limit, chosen):
    assert plan([TOP_PLUS, TOP_PLUS, TOP, NON_TOP], twin_limit=limit, **LIMIT_ONLY).recommended.embryos == chosen


def test_the_same_pair_is_under_the_limit_per_transfer_and_over_it_per_pregnancy():
    pair = plan([TOP_PLUS, TOP_PLUS]).best_two
    assert (pair.twins, pair.twins_per_pregnancy) == pytest.approx((0.119, 0.242), abs=0.0005)
    assert pair.objection is Objection.OVER_LIMIT


def test_a_poor_embryo_is_not_added_to_slip_under_the_limit():
    made = plan([TOP_PLUS, NON_TOP])
    assert made.best_two.objection is Objection.LITTLE_GAIN
    assert (made.recommended.embryos, made.reason) == ((0,), Reason.LITTLE_GAIN)


def test_the_limit_is_held_against_the_top_of_the_range():
    # Twins per pregnancy are e / (2 - e): 14.3% at the best estimate, and 17.6% at the 90th percentile.
    viable = np.r_[0.25, np.linspace(0.1875, 0.3125, 400)][:, None].repeat(2, axis=1)
    uncertain = Draws(np.full((401, 2), 0.78), viable, np.zeros(2), viable, viable)
    case = Case(from_row({"age": 40}), [Candidate(egg_age=40)] * 2)
    pair = next(plan_transfers([case], uncertain, Rules())).best_two
    assert (pair.twins_per_pregnancy, pair.held_against_limit) == pytest.approx((0.143, 0.176), abs=0.001)
    assert pair.objection is Objection.OVER_LIMIT

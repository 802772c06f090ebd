import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.planning.predicting import make_plans
from ivf.record.grades import read_grades
from ivf.record.treatment import from_row
from ivf.transfer.candidates import Candidate, Case
from ivf.transfer.planner import Rules, with_ranges
from ivf.transfer.quality import CleavageClass, cleavage_class
from ivf.transfer.repaired import RepairedHierarchy
from ivf.transfer.table import planning_table
from ivf.transfer.terms import Part

# Each list runs from worse to better.
LADDERS = [
    (5, ["4CC", "4BC", "4BB", "4AB", "4AA"]),
    (5, ["4CC", "4CB", "4BB", "4BA", "4AA"]),
    (3, ["5C3", "7C2", "8C1"]),
]
NO_RULES = {"single_for_donor": False, "single_for_euploid": False, "single_under_egg_age": None}

rows = st.fixed_dictionaries(
    {
        "age": st.floats(22, 49),
        "cycle_type": st.sampled_from(["fresh", "frozen"]),
        "egg_source": st.sampled_from(["own", "donor"]),
    },
    optional={"previous_cycles": st.integers(0, 9), "endometrium_mm": st.floats(4, 18), "oocytes": st.integers(1, 30)},
)
grades = st.sampled_from([f"D{day} {grade}" for day, ladder in LADDERS for grade in ladder] + ["D6 EB", "ungraded"])
embryos = st.builds(
    Candidate,
    grades.map(lambda grade: read_grades(grade)[0]),
    st.sampled_from(["untested", "untested", "euploid", "mosaic"]),
    st.sampled_from([None, 30, 41]),
    st.none(),
)
dishes = st.lists(embryos, min_size=2, max_size=6)


def options_of_each(models, row, dishes, **rules):
    plans = [each.plan for each in make_plans([Case(from_row(row), dish) for dish in dishes], models, Rules(**rules))]
    return [({frozenset(option.embryos): option for option in plan.options}, plan.recommended) for plan in plans]


def options(models, row, dish, **rules):
    [found] = options_of_each(models, row, [dish], **rules)
    return found


def ranges_of(models, row, dish, transfers):
    case = Case(from_row(row), dish)
    [planned] = make_plans([case], models, Rules())
    return with_ranges(planned.basis.served.model.rating(planning_table([case]), list(Part)), transfers)


@given(rows, dishes)
def test_a_pair_lies_between_its_better_embryo_and_their_sum(models, row, dish):
    found, recommended = options(models, row, dish)
    assert len(found) == len(dish) * (len(dish) + 1) / 2
    assert recommended.objection is None
    ranges = ranges_of(models, row, dish, [option.embryos for option in found.values()])
    for option in found.values():
        singles = [found[frozenset([embryo])].pregnancy for embryo in option.embryos]
        assert max(singles) - 1e-12 <= option.pregnancy <= sum(singles) + 1e-12
        assert 0 < option.twins <= option.pregnancy < 1
        assert option.live_birth <= option.pregnancy
        value, low, high = ranges[option.embryos][0]
        assert low < value == pytest.approx(option.pregnancy)
        assert value < high
        assert ranges[option.embryos][2, -1] == pytest.approx(option.held_against_limit)


@given(rows, dishes)
def test_the_order_of_the_embryos_is_irrelevant(models, row, dish):
    (forwards, chosen), (backwards, chosen_backwards) = options_of_each(models, row, [dish, dish[::-1]])
    assert chosen.pregnancy == pytest.approx(chosen_backwards.pregnancy)
    for positions, option in forwards.items():
        mirrored = backwards[frozenset(len(dish) - 1 - position for position in positions)]
        assert option[1:6] == pytest.approx(mirrored[1:6])


@given(st.lists(st.tuples(rows, st.lists(embryos, min_size=1, max_size=4)), min_size=2, max_size=4))
def test_a_plan_among_others_is_the_plan_made_alone(models, asked):
    together = make_plans([Case(from_row(row), dish) for row, dish in asked], models, Rules())
    for planned, (row, dish) in zip(together, asked, strict=True):
        alone, _ = options(models, row, dish)
        for option in planned.plan.options:
            assert option[1:6] == pytest.approx(alone[frozenset(option.embryos)][1:6])


@given(rows, embryos, st.sampled_from(LADDERS))
def test_a_better_grade_raises_the_chance(models, row, sibling, ladder):
    day, ladder = ladder
    rungs = [[Candidate(read_grades(f"D{day} {grade}")[0], egg_age=36), sibling] for grade in ladder]
    plans = [found for found, _ in options_of_each(models, row, rungs)]
    for chosen in (frozenset([0]), frozenset([0, 1])):
        chances = [plan[chosen].pregnancy for plan in plans]
        steps = np.diff(chances)
        assert (steps > (-1e-12 if isinstance(models.active.model, RepairedHierarchy) else 0)).all()  # trees give ties


@given(rows, dishes, st.floats(0, 0.5), st.floats(0, 0.5))
def test_raising_the_limit_never_removes_an_option(models, row, dish, limit, more):
    strict, lenient = (options(models, row, dish, twin_limit=each, **NO_RULES)[0] for each in (limit, limit + more))
    assert all(not lenient[chosen].objection for chosen, option in strict.items() if not option.objection)


@pytest.mark.parametrize(
    ("typed", "day", "rated"),
    [
        ("8C1", 3, CleavageClass.TOP_PLUS),
        ("4C1", 2, CleavageClass.TOP_PLUS),
        ("8c 5%", 3, CleavageClass.TOP_PLUS),
        ("8C1 uneven", 3, CleavageClass.TOP),
        ("7C2", 3, CleavageClass.TOP),
        ("4C1", 3, CleavageClass.NON_TOP),
        ("8C1", 5, CleavageClass.NON_TOP),
        ("8c 40%", 3, CleavageClass.NON_TOP),
    ],
)
def test_cells_are_judged_against_the_day(typed, day, rated):
    assert cleavage_class(read_grades(typed, day)[0]._replace(day=day)) == rated

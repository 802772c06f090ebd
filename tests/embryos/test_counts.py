import pytest

from apps.dashboard.indicators.facts import gather
from apps.embryos.dish import Entry, dish_of, dish_version, save_dish
from apps.embryos.history import history
from apps.embryos.models import Embryo
from ivf.record.dish import Cultured, Fate, dish_counts
from ivf.record.grades import read_grades
from tests.building import days_ago, make_cycle


def embryo(grades, fate, pgt=""):
    return Cultured(read_grades(grades), Fate[fate], pgt)


BLASTOCYST, ARRESTED = embryo("D1 2PN + D5 4AA", "FROZEN"), embryo("D1 2PN + D3 arrested", "DISCARDED")
UNCHECKED = embryo("D5 4AA", "FROZEN")


@pytest.mark.parametrize(
    ("dish", "fertilised", "counts"),
    [
        ([BLASTOCYST, ARRESTED, embryo("D1 3PN", "DISCARDED")], None, {"fertilised": 2, "blastocysts": 1}),
        ([UNCHECKED, embryo("D6 EB", "DISCARDED")], 2, {"blastocysts": 2}),
        ([BLASTOCYST, embryo("D1 2PN + D3 8C1", "TRANSFERRED")], 2, {}),
        ([embryo("D5 ungraded", "FROZEN")], 1, {}),
    ],
)
def test_a_whole_and_finished_dish_is_counted(dish, fertilised, counts):
    assert dish_counts(dish, fertilised) == counts | {"embryos_frozen": 1}


def test_a_dish_that_is_partly_listed_or_still_growing_settles_little():
    assert dish_counts([UNCHECKED]) == dish_counts([BLASTOCYST], fertilised=6) == {}
    assert dish_counts([BLASTOCYST, embryo("D1 2PN + D5 morula", "IN_CULTURE")]) == {"fertilised": 2}


def test_the_euploid_are_counted_once_no_result_is_pending():
    tested = [BLASTOCYST._replace(pgt=result) for result in ("euploid", "aneuploid", "no_result", "pending")]
    assert dish_counts(tested)["biopsied"] == 4
    assert "euploid" not in dish_counts(tested)
    assert dish_counts(tested[:3]).items() >= {"biopsied": 3, "biopsies_with_dna": 2, "euploid": 1}.items()


def test_counts_reach_the_history_and_the_indicators_unless_they_were_typed(db):
    cycle = make_cycle(oocytes=5, blastocysts=3)
    entries = [Entry(number, {1: "2PN", 5: "4AA"}, "euploid", "frozen") for number in (1, 2)]
    save_dish(cycle, entries, version=dish_version([]), by=None)
    assert history()[cycle.pk].items() >= {"fertilised": 2, "blastocysts": 3, "euploid": 2, "embryos_frozen": 2}.items()
    assert [facts.laboratory.fertilised for facts in gather(days_ago(0))] == [2]


def test_an_embryo_that_has_stopped_leaves_the_culture_until_it_is_graded_again(db):
    cycle = make_cycle(eggs_by_icsi=4)

    def after(*typed):
        entries = [Entry(number, days) for number, days in enumerate(typed, 1)]
        save_dish(cycle, entries, version=dish_version(dish_of(cycle)), by=None)
        growing = history()[cycle.pk]["course"].in_culture
        assert Embryo.objects.in_culture().count() == len(growing)
        return [embryo.state for embryo in dish_of(cycle)], growing

    states = ["Not fertilised", "Abnormally fertilised", "Arrested", "In culture"]
    assert after({1: "0PN"}, {1: "3PN"}, {1: "2PN", 3: "arrested"}, {1: "1PN"}) == (states, (1,))
    assert after({3: "8C2"}) == (["In culture", *states[1:]], (3, 1))
    assert [facts.laboratory.insemination for facts in gather(days_ago(0))] == ["icsi"]

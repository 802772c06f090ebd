from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ivf.record.as_of import complete
from ivf.record.catalogue import CYCLE_TYPES
from ivf.record.sections import Course
from ivf.record.stage import Stage, position, under_way
from ivf.record.stimulation import Dose, Visit

TODAY = date(2027, 3, 1)


def ago(days):
    return TODAY - timedelta(days=days)


def cycle(is_followed=True, **values):
    course = Course(is_followed, **{name: values.pop(name) for name in Course._fields if name in values})
    return complete([{"age": 34, "start_date": ago(20), "course": course, **values}])[0]


MADE = {"embryos_transferred": 1, "transfer_day": 5, "transfer_date": ago(30), "start_date": ago(50)}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"protocol": "antagonist"}, "Planned"),
        ({"start_date": ago(-3), "starting_dose_iu": 150}, "Planned"),
        ({"start_date": ago(0), "starting_dose_ug": 9}, "Stimulating, day 1"),
        ({"doses": (Dose(ago(5), 150),)}, "Stimulating, day 6"),
        ({"doses": (Dose(ago(-1), 150),), "visits": (Visit(ago(1)),)}, "Planned"),
        ({"egg_source": "donor", "visits": (Visit(ago(1)),)}, "Planned"),
        ({"doses": (Dose(ago(9), 150),), "trigger_date": ago(-1)}, "Stimulating, day 10"),
        ({"trigger_date": ago(0), "retrieval_date": ago(-2)}, "Trigger today"),
        ({"trigger_date": ago(5), "oocytes": 9}, "In the laboratory, day 3"),
        ({"retrieval_date": ago(5), "embryos": 2, "in_culture": (3, 5)}, "To transfer, embryo day 5"),
        ({"retrieval_date": ago(6), "embryos_transferred": 0, "in_culture": (5,)}, "In the laboratory, day 6"),
        ({"embryos_transferred": 0, "embryos": 3}, "Ended"),
        ({"cancelled": "poor_response", "starting_dose_iu": 300}, "Ended"),
        ({"cycle_type": "egg_freezing", "oocytes": 9}, "In the laboratory"),
        ({"cycle_type": "egg_freezing", "oocytes": 9, "mature_oocytes": 7}, "Ended"),
        ({"cycle_type": "frozen", "start_date": ago(-90)}, "Planned"),
        ({"cycle_type": "frozen", "start_date": ago(11)}, "To transfer, cycle day 12"),
        ({"cycle_type": "frozen_eggs"}, "Planned"),
        ({"cycle_type": "frozen_eggs", "eggs_warmed": 6, "warming_date": ago(1)}, "In the laboratory, day 1"),
        (MADE, "Awaiting a result, day 30 after transfer"),
        (MADE | {"hcg_positive": True}, "Pregnant, 7+0 weeks"),  # 14 + 5 + 30 days
        (MADE | {"hcg_positive": False}, "Ended"),
        (MADE | {"heartbeats": 1, "pregnancy_loss": "miscarriage"}, "Ended"),
        (MADE | {"heartbeats": 1, "live_births": 1}, "Ended"),
        (MADE | {"heartbeats": 1, "is_lost_to_follow_up": True}, "Ended"),
        ({"start_date": ago(900), "oocytes": 9}, "In the laboratory"),
        ({"start_date": ago(900), "oocytes": 9, "is_followed": False}, "Ended"),
        ({"start_date": 2027, "oocytes": 9, "is_followed": False}, "Ended"),
        ({"start_date": ago(200), "heartbeats": 1, "is_followed": False}, "Pregnant"),
        ({"start_date": ago(400), "heartbeats": 1, "is_followed": False}, "Ended"),
    ],
)
def test_the_stage_and_day_follow_from_the_events(values, said):
    assert str(position(cycle(**values), TODAY)) == said


STIMULATION = [{"starting_dose_iu": 150}, {"trigger_date": ago(40)}, {"oocytes": 9, "retrieval_date": ago(38)}]
DISH = [{"embryos": 2, "in_culture": (3, 3)}, {"embryos": 2, "in_culture": (5, 3)}]
AFTER = [MADE, {"hcg_positive": True}, {"heartbeats": 1}, {"live_births": 1}]
EVENTS = {
    "fresh": [*STIMULATION, *DISH, *AFTER],
    "egg_freezing": [*STIMULATION, {"eggs_frozen": 7}],
    "frozen": [{"warming_date": ago(30), "out_of_storage": 1}, *AFTER],
    "frozen_eggs": [{"eggs_warmed": 6, "warming_date": ago(35)}, *DISH, *AFTER],
}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(list(CYCLE_TYPES)), st.lists(st.booleans(), min_size=9, max_size=9), st.integers(0, 3000))
def test_a_later_event_never_takes_a_cycle_back_and_time_never_moves_it(kind, are_recorded, days_later):
    values, reached = {"cycle_type": kind, "start_date": ago(50)}, []
    for event, is_recorded in zip(EVENTS[kind], are_recorded, strict=False):
        values |= event if is_recorded else {}
        now, later = (position(cycle(**values), day) for day in (TODAY, ago(-days_later)))
        assert later.stage is now.stage
        assert later.day is None or later.day == now.day + days_later
        reached.append(list(Stage).index(now.stage))
    assert reached == sorted(reached)


def test_a_cycle_that_has_begun_comes_before_one_that_is_planned():
    over, begun = cycle(start_date=ago(5), cancelled="other"), cycle(starting_dose_iu=150)
    dropped, soon, later = (cycle(start_date=ago(days)) for days in (300, -5, -60))
    assert under_way([later, begun, over, soon], TODAY) is begun
    assert under_way([later, dropped, over, soon], TODAY) is soon
    assert under_way([over], TODAY) is None


def test_her_pregnancy_comes_before_a_cycle_that_began_after_it():
    pregnant = cycle(start_date=ago(90), embryos_transferred=1, heartbeats=1)
    assert under_way([pregnant, cycle(cycle_type="frozen", start_date=ago(2))], TODAY) is pregnant

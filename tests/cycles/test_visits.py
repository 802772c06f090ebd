from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.cycles.results import record_results
from apps.learning.advice import treatments_around
from ivf.errors import Refused
from ivf.record.as_of import as_of
from ivf.record.catalogue import FIELDS, Moment
from ivf.record.stimulation import UG, Dose, Visit
from ivf.record.values import Reading
from ivf.record.worked_out import worked_out
from tests.building import as_rows, days_ago, make_cycle, row_of


def day(number):
    return date(2024, 3, number)


@pytest.fixture
def cycle(api):
    cycle = make_cycle(start_date=day(1), trigger_date=day(11), retrieval_date=day(13))
    api("POST", "doses/", {"cycle": cycle.pk, "date": str(day(1)), "amount": 150, "unit": "IU"})
    api("POST", "doses/", {"cycle": cycle.pk, "date": str(day(6)), "amount": 225, "unit": "IU"})
    scan = {"follicles_left": [12, 18, 9, 17], "follicles_right": [11, 15.5], "e2_pg_ml": ">3000"}
    api("POST", "visits/", {"cycle": cycle.pk, "date": str(day(10)), **scan})
    return cycle


def test_the_summary_follows_from_doses_and_visits(cycle):
    row = row_of(cycle)
    assert (row["starting_dose_iu"], row["stimulation_days"], row["total_dose_iu"]) == (150, 10, 5 * 150 + 5 * 225)
    assert (row["trigger_follicles"], row["trigger_e2_pg_ml"]) == (5, Reading(3000, ">"))


def test_what_a_form_or_a_file_gives_stands_and_the_rest_goes_on_following(cycle, edit, import_file, api):
    edit(cycle, "stimulation", stimulation_days="11")
    report = import_file(f"cycle_id,age,total_dose_iu,smoker\n{cycle.clinic_id},34,2100,no\n")
    assert report["warnings"] == []
    visit = api("GET", "visits/")["results"][0]
    changed = api("PATCH", f"visits/{visit['id']}/", {"version": 1, "follicles_right": [], "lh_iu_l": 2})
    assert (changed["follicles_left"], changed["e2_pg_ml"]) == ([18, 17, 12, 9], {"value": 3000, "comparator": ">"})
    row = row_of(cycle)
    assert (row["stimulation_days"], row["total_dose_iu"], row["trigger_follicles"]) == (11, 2100, 3)


@pytest.mark.parametrize(
    ("kind", "values", "status", "cause"),
    [
        ("visits", {"follicles_left": [1.8]}, 400, "centimetres"),
        ("visits", {"follicles_left": [180]}, 400, "outside the possible range"),
        ("visits", {"follicles_left": [34]}, 409, "34 mm is unusual"),
        ("visits", {"date": "2024-02-28"}, 400, "before the cycle's start"),
        ("visits", {"date": "2024-03-14"}, 400, "after the retrieval"),
        ("visits", {"date": "2024-03-10"}, 400, "a visit on that day"),
        ("visits", {"date": str(days_ago(-1))}, 400, "in the future"),
        ("visits", {"next_visit": "2024-03-11"}, 400, "must come after"),
        ("visits", {"follicles_left": [19], "follicles_right": []}, 409, "only the leading ones"),
        ("visits", {"follicles_left": [19], "follicles_right": [], "leading_only": True}, 201, "19"),
        ("doses", {"amount": 12, "unit": "IU"}, 400, "µg"),
        ("doses", {"amount": 150, "unit": "µg"}, 400, "Is it in IU"),
        ("doses", {"amount": 150, "unit": "IU", "date": "2024-03-12"}, 400, "after the trigger"),
        ("doses", {"amount": 150, "unit": "IU", "date": "2024-03-06"}, 400, "already has a dose"),
        ("doses", {"amount": 75, "unit": "IU", "date": "2024-03-06", "drug": "hMG"}, 409, "adds to the 225"),
    ],
)
def test_the_impossible_is_refused_and_the_unusual_questioned(cycle, api, kind, values, status, cause):
    assert cause in str(api("POST", f"{kind}/", {"cycle": cycle.pk, "date": str(day(11)), **values}, expect=status))


def test_a_cycles_dates_cannot_be_moved_past_its_visits_and_doses(cycle, import_file):
    with pytest.raises(Refused, match="dose on 6 Mar 2024 cannot come after"):
        save_cycle(cycle, {"trigger_date": day(5)}, version=1, by=None)
    import_file(f"cycle_id,age,start_date\n{cycle.clinic_id},34,2024-03-01\n")
    [rejected] = import_file(f"cycle_id,age,start_date\n{cycle.clinic_id},34,2024-03-03\n")["rejected"]
    assert "dose on 1 Mar 2024" in rejected["reason"]
    assert Cycle.objects.get().start_date == day(1)


def test_the_baseline_ends_with_the_first_dose(cycle):
    record_results(cycle.patient, {"fsh_iu_l": (Reading(7), "IU/L")}, on=day(1), by=None)
    record_results(cycle.patient, {"fsh_iu_l": (Reading(15), "IU/L")}, on=day(3), by=None)
    assert row_of(cycle)["fsh_iu_l"] == Reading(7)


def test_two_drugs_add_up_and_micrograms_are_never_counted_as_iu():
    mixed = [Dose(day(1), 150, drug="follitropin alfa"), Dose(day(1), 75, drug="hMG"), Dose(day(9), 0)]
    assert worked_out(mixed, [], day(11)) == {"starting_dose_iu": 225, "stimulation_days": 10, "total_dose_iu": 1800}
    delta = [Dose(day(1), 9, UG), Dose(day(6), 9, UG), Dose(day(6), 75)]
    assert worked_out(delta, [], day(11)) == {"starting_dose_ug": 9, "stimulation_days": 10}


def test_an_earlier_or_partial_scan_gives_no_count_at_trigger():
    for visit in (Visit(day(9), (18,), (17,)), Visit(day(11), (18,)), Visit(day(11), (18,), (17,), leading_only=True)):
        assert worked_out([], [visit], day(11)) == {}


@given(st.lists(st.sampled_from([75, 150, 225]), min_size=4, max_size=14), st.booleans())
def test_the_total_is_the_sum_of_each_days_dose(daily, dosed_at_trigger):
    last = len(daily) - 1
    changes = [n for n in range(len(daily)) if n == 0 or daily[n] != daily[n - 1] or (dosed_at_trigger and n == last)]
    trigger = day(1) + timedelta(days=last if dosed_at_trigger else last + 1)
    figures = worked_out([Dose(day(1 + n), daily[n]) for n in changes], [], trigger)
    assert (figures["total_dose_iu"], figures["stimulation_days"]) == (sum(daily), len(daily))


def test_the_record_has_its_doses_and_visits_but_not_before_they_were_known(cycle, command):
    treatment = treatments_around(cycle)[cycle.pk]
    assert ([dose.amount for dose in treatment.doses], treatment.visits[0].follicles_11) == ([150, 225], 5)
    at_the_start = as_of(Moment.START, treatment, FIELDS)
    assert (at_the_start.doses, at_the_start.visits) == ((), ())
    assert as_rows(command("export_history"))[0]["total_dose_iu"] == "1875"

"""The same cases through a form, the API and a history file."""

from datetime import date

import pytest
from django.db import IntegrityError
from django.urls import reverse

from apps.cycles.models import Cycle
from tests.building import days_ago, make_cycle, row_of

pytestmark = pytest.mark.django_db

START = date(2024, 3, 1)
TRIGGERED = {"trigger_date": date(2024, 3, 11)}
CASES = [
    ({}, "trigger", {"trigger_date": "2024-03-11", "trigger_time": "21:30", "trigger_drug": "dual"}, "saved"),
    ({}, "trigger", {"trigger_date": "2024-02-11"}, "refused"),
    ({}, "trigger", {"trigger_date": "2024-08-11"}, "questioned"),
    (TRIGGERED, "retrieval", {"retrieval_date": "2024-03-13", "oocytes": 9, "eggs_by_icsi": 7}, "saved"),
    (TRIGGERED, "retrieval", {"retrieval_date": "2024-03-10"}, "refused"),
    (TRIGGERED, "retrieval", {"retrieval_date": "2024-03-18"}, "questioned"),
    (TRIGGERED, "work-up", {"start_date": "2024-03-12"}, "refused"),
    ({}, "retrieval", {"retrieval_date": str(days_ago(-2)), "oocytes": 9}, "refused"),
    ({"oocytes": 9}, "retrieval", {"eggs_by_ivf": 4, "eggs_by_icsi": 4, "eggs_frozen": 2}, "refused"),
    ({"eggs_by_ivf": 2, "eggs_by_icsi": 2}, "laboratory", {"fertilised": 5}, "refused"),
    ({"fertilised": 5}, "laboratory", {"blastocysts": 6}, "questioned"),
    ({"biopsied": 2}, "laboratory", {"euploid": 3}, "refused"),
    ({"fertilised": 5}, "work-up", {"cycle_type": "egg_freezing"}, "refused"),
    ({"cycle_type": "frozen_eggs", "fertilised": 5}, "warmed-eggs", {"eggs_warmed": 4}, "refused"),
    ({"oocytes": 9}, "work-up", {"cycle_type": "frozen"}, "questioned"),
    ({}, "work-up", {"cycle_type": "frozen"}, "saved"),
    ({"egg_source": "donor", "egg_age": 25}, "work-up", {"egg_source": "own"}, "refused"),
    ({"cycle_type": "frozen", "egg_age": 25}, "work-up", {"cycle_type": "fresh"}, "refused"),
    ({"egg_age": 34}, "work-up", {"age": 40}, "refused"),
]


@pytest.mark.parametrize(("stored", "page", "values", "verdict"), CASES)
def test_every_door_gives_the_same_verdict(edit, api, import_file, stored, page, values, verdict):
    def imported(cycle_id, cells):
        cells = {"cycle_id": cycle_id, "age": 34, **cells}
        return import_file(f"{','.join(cells)}\n{','.join(map(str, cells.values()))}\n")

    for door in ("form", "api", "file"):
        assert not imported(door, {"start_date": START, **stored})["rejected"]
    cycles = {cycle.clinic_id: cycle for cycle in Cycle.objects.all()}

    response = edit(cycles["form"], page, **values)
    form = response.context["form"] if response.status_code == 200 else None
    assert ("saved" if not form else "refused" if form.errors else "questioned") == verdict
    status = {"saved": 200, "refused": 400, "questioned": 409}[verdict]
    api("PATCH", f"cycles/{cycles['api'].pk}/", {"version": 1, **values}, expect=status)
    report = imported("file", values)
    assert ("refused" if report["rejected"] else "questioned" if report["warnings"] else "saved") == verdict
    if verdict == "saved":
        assert len({cycle.treatment._replace(cycle_id=None)[:12] for cycle in Cycle.objects.all()}) == 1


def test_each_door_is_named_as_the_source(edit, api, import_file):
    import_file("patient_id,age\nP,34\n")
    patient = Cycle.objects.get().patient
    edit(patient, "start_cycle", cycle_type="fresh", egg_source="own", age=35)
    values = {"clinic_id": "C", "cycle_type": "fresh", "egg_source": "own", "age": 35, "start_date": str(START)}
    api("POST", "cycles/", {"patient": patient.pk, **values})
    assert [cycle["source"] for cycle in api("GET", "cycles/")["results"]] == ["file", "form", "api"]


def test_the_database_itself_keeps_the_dates_in_order():
    make_cycle(start_date=START, **TRIGGERED)
    with pytest.raises(IntegrityError):
        Cycle.objects.update(retrieval_date=START)


def test_a_contradictory_egg_age_gets_the_offer_to_become_a_frozen_egg_cycle(signed_in, clinician):
    make_cycle(age=43)
    Cycle.objects.update(egg_age=31)  # as the first release allowed
    cycle, client = Cycle.objects.get(), signed_in(clinician)
    assert "Yes, it used frozen eggs" in client.get(cycle.get_absolute_url()).text
    assert row_of(cycle)["egg_age"] == 43
    page = client.post(reverse("use_frozen_eggs", args=[cycle.pk]), {"version": 1}, follow=True)
    assert ("Yes, it used" in page.text, row_of(cycle)["egg_age"]) == (False, 31)

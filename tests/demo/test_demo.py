from datetime import date
from itertools import islice

import pytest

from apps.cycles.models import Cycle
from apps.demo.clinic import ensure_demo_clinic
from apps.demo.simulation import SimulatedClinic
from apps.imports.models import Import
from apps.planning.advice import advise
from tests.building import row_of


def test_each_named_case_shows_what_its_name_promises(db, monkeypatch, without_the_papers):
    monkeypatch.setattr("apps.demo.clinic.add_motion", lambda clinician: None)  # the journeys open what it adds
    ensure_demo_clinic(cycles=400)
    assert Import.objects.get().report["rejected"] == []
    for cycle_id, name, reason in [
        ("DEMO1-1", "no. 2 (4AA)", "under the age of 35"),
        ("DEMO2-1", "no. 1 (8C2) + no. 2 (7C2)", "Two embryos"),
        ("DEMO3-1", "no. 1 (4AA)", "donor"),
        ("DEMO4-2", "no. 2 of DEMO4-1 (4BB)", "euploid"),
        ("DEMO5-2", "no. 2 of DEMO5-1 (4BB)", "limit"),
    ]:
        plan = advise(Cycle.objects.get(clinic_id=cycle_id), by=None).outputs
        assert plan["recommended"]["name"] == name
        assert reason in plan["reason"]
    frozen = row_of(Cycle.objects.get(clinic_id="DEMO9-1"))
    assert (frozen["total_dose_iu"], frozen["trigger_follicles"]) == (5 * 150 + 5 * 187.5, 10)


def test_simulated_older_women_have_as_few_births_as_in_the_uk_register():
    cycles = [each.cells for each in islice(SimulatedClinic().cycles(date(2027, 1, 1)), 20_000)]
    fresh = [
        c for c in cycles if (c["cycle_type"], c["egg_source"]) == ("fresh", "own") and c["start_date"].year < 2026
    ]
    for low, high, expected in [(43, 45, 0.044), (45, 50, 0)]:
        born = [bool(cells.get("live_births")) for cells in fresh if low <= cells["age"] < high]
        assert sum(born) / len(born) == pytest.approx(expected, abs=0.025)

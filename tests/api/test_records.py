import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from apps.api.models import Receipt
from apps.clinic.models import AuditEvent
from apps.clinic.policy import revise_policy
from apps.cycles.models import Cycle, Measurement
from apps.patients.models import Patient
from tests.building import days_ago, make_cycle, make_embryos, make_own_field, make_patient, simulated_file


def new_cycle(**values):
    start = {"cycle_type": "fresh", "egg_source": "own", "start_date": str(days_ago(18)), "age": 34}
    return {"patient": make_patient().pk, "clinic_id": "C1", **start, **values}


def test_a_cycle_has_the_stage_that_its_events_give(api):
    cycle = make_cycle(retrieval_date=days_ago(5), oocytes=8)
    assert api("GET", f"cycles/{cycle.pk}/").items() >= {"stage": "laboratory", "stage_day": 5}.items()
    make_embryos(cycle, "4AA")
    assert api("GET", f"cycles/{cycle.pk}/")["stage"] == "to_transfer"


def test_a_patient_is_registered_found_changed_and_withdrawn(api):
    patient = api("POST", "patients/", {"clinic_id": "007", "name": "Zoë Müller", "twins_unsafe": True}, expect=201)
    make_patient(clinic_id="0071")
    path = f"patients/{patient['id']}/"
    assert api("POST", "patients/search/", {"clinic_id": "007"}) == [patient]
    assert api("POST", "patients/search/", {"query": "muller"}) == [patient]
    assert api("PATCH", path, {"version": 1, "name": "Zoë"}) == patient | {"name": "Zoë", "version": 2}
    assert api("PATCH", path, {"version": 1, "name": "Ann"}, expect=409)["code"] == "stale"
    event = AuditEvent.objects.get(action="patient.changed")
    assert (event.by, event.before["name"]) == (api.user, "Zoë Müller")
    api("POST", f"{path}withdraw/", {"version": 2, "reason": "A test"})
    api("GET", path, expect=404)


@pytest.mark.parametrize(
    ("values", "field", "cause"),
    [
        ({"bmi": 230}, "bmi", "outside the possible range"),
        ({"amh_ng_ml": "04.Jun"}, "amh_ng_ml", "Excel"),
        ({"oocytes": 5, "fertilised": 6}, "fertilised", "is more than"),
        ({"oocytes": 5.5}, "oocytes", "whole number"),
        ({"oocytes": True}, "oocytes", "must be a number"),
        ({"age": None}, "age", "required"),
        ({"egg_source": None}, "egg_source", "null"),
        ({"clinic_id": 7}, "clinic_id", "must be text"),
        ({"amh": 2}, "amh", "no such field"),
        ({"own_fields": {"bmi": 2}}, "bmi", "no such field"),
        ({"patient": 999}, "patient", "no such record"),
        ({"start_date": "03/04/2023"}, "start_date", "YYYY-MM-DD"),
    ],
)
def test_a_cycle_is_checked_as_on_its_page(api, values, field, cause):
    assert cause in api("POST", "cycles/", new_cycle(**values), expect=400)["errors"][field]
    assert not Cycle.objects.exists()


def test_numbers_are_in_the_units_that_their_names_give_whatever_the_pages_show(api):
    revise_policy({"amh_unit": "pmol/L", "e2_unit": "pmol/L"}, reason="Ours", version=0, by=None)
    values = {"amh_ng_ml": 2.125, "baseline_e2_pg_ml": "<20", "trigger_e2_pg_ml": "3671 pmol/L", "afc": "7+8"}
    cycle = api("POST", "cycles/", new_cycle(**values))
    assert [(cycle[name]["comparator"], cycle[name]["value"]) for name in values] == [
        ("", 2.125),
        ("<", 20),
        ("", 1000),
        ("", 15),
    ]
    [result] = api("POST", "results/", {"patient": cycle["patient"], "date": str(days_ago(1)), "amh_ng_ml": 3})
    assert (result["value"], Measurement.objects.get(pk=result["id"]).unit) == (3, "ng/mL")


def test_a_change_leaves_what_it_does_not_name_and_null_clears(api):
    make_own_field("vitamin_d")
    make_own_field("vegan", kind="yes_no")
    own = {"vitamin_d": 41.125, "vegan": False}
    before = api("POST", "cycles/", new_cycle(bmi=22, afc=9, diagnoses=["male", "tubal"], smoker=False, own_fields=own))
    assert (before["diagnoses"], before["smoker"], before["own_fields"]) == (["tubal", "male"], False, own)
    path = f"cycles/{before['id']}/"
    after = api("PATCH", path, {"version": 1, "bmi": None, "diagnoses": None, "oocytes": 0})
    assert after == before | {"version": 2, "bmi": None, "diagnoses": None, "oocytes": 0, "stage": "laboratory"}
    assert api("POST", "cycles/search/", {"clinic_id": "C1"}) == [after]
    api("PATCH", path, {"version": 2, "own_fields": {"vegan": "perhaps"}}, expect=400)


def test_an_unusual_value_is_saved_only_once_it_is_confirmed(api):
    path, change = f"cycles/{make_cycle(oocytes=5, bmi=50).pk}/", {"version": 1, "mature_oocytes": 6}
    refusal = api("PATCH", path, change, expect=409)
    assert refusal["warnings"] == ["Mature oocytes (6) is more than Oocytes (5)."]
    assert Cycle.objects.get().mature_oocytes is None
    api("PATCH", path, change | {"mature_oocytes": 7, "confirmed": refusal["confirmation"]}, expect=409)
    assert api("PATCH", path, change | {"confirmed": refusal["confirmation"]})["mature_oocytes"] == 6


def test_a_dish_is_graded_day_by_day_and_can_be_larger_than_the_grid(api):
    path = f"dishes/{make_cycle().pk}/"
    dish = api("PATCH", path, {"embryos": [{"number": n, "grades": {"3": "8c g1"}} for n in range(1, 21)]})
    change = {"embryos": [{"number": 2, "grades": {"5": "4 ab"}, "pgt": "euploid", "state": "frozen"}]}
    assert api("PATCH", path, change, expect=409)["code"] == "stale"
    first, second, *others = api("PATCH", path, change | {"version": dish["version"]})["embryos"]
    assert [first, *others] == [dish["embryos"][0], *dish["embryos"][2:]]
    assert (second["pgt"], second["state"], [seen["grade"] for seen in second["observations"]]) == (
        "euploid",
        "frozen",
        ["8C1", "4AB"],
    )
    assert api("GET", "embryos/?state=frozen")["results"] == [second]


@pytest.mark.parametrize(
    ("embryo", "cause"),
    [
        ({"grades": {"3": "4AA"}}, "not possible on day 3"),
        ({"grades": {"9": "4AA"}}, "from 1 to 7"),
        ({}, "needs a grade"),
    ],
)
def test_a_grade_is_checked_as_in_the_grid(api, embryo, cause):
    body = {"embryos": [{"number": 1, **embryo}]}
    assert cause in api("PATCH", f"dishes/{make_cycle().pk}/", body, expect=400)["detail"]


def test_from_a_plan_to_its_outcome(api):
    cycle = make_cycle()
    asking = {"cycle": cycle.pk, "question": "transfer"}
    assert "no embryos" in api("POST", "advice/", asking, expect=422)["detail"]
    poor, good = (embryo.pk for embryo in make_embryos(cycle, "3CC 4AA"))
    plan = api("POST", "advice/", asking)
    assert api("POST", "advice/", asking) == plan
    assert plan["outputs"]["recommended"]["embryos"] == [good]

    deciding = f"advice/{plan['id']}/decision/"
    assert "give a reason" in api("POST", deciding, {"embryos": [poor]}, expect=400)["errors"]["reason"]
    decision = api("POST", deciding, {"embryos": [good]})
    assert api("POST", deciding, {"embryos": [], "reason": "Fever"}, expect=409)["code"] == "stale"
    assert api("GET", f"advice/{plan['id']}/")["decisions"] == [decision]

    transferring = {"cycle": cycle.pk, "date": str(days_ago(10))}
    assert (
        "not what the clinician decided"
        in api("POST", "transfers/", transferring | {"embryos": [poor], "reason": "It collapsed"}, expect=409)[
            "warnings"
        ][0]
    )
    transfer = api("POST", "transfers/", transferring | {"embryos": [good]})
    api("POST", "transfers/", transferring | {"embryos": [good]}, expect=400)
    assert api("GET", "transfers/?outcome=pending")["results"] == [transfer]
    outcome = f"transfers/{transfer['id']}/outcome/"
    assert api("PATCH", outcome, {"version": 1, "hcg_positive": False})["summary"] == "No clinical pregnancy"
    assert "negative" in api("PATCH", outcome, {"version": 2, "sacs": 1}, expect=400)["detail"]
    assert api("GET", "transfers/?outcome=pending")["results"] == []
    corrected = api("PATCH", f"transfers/{transfer['id']}/", {"version": 1, "date": str(days_ago(9))})
    assert (corrected["date"], corrected["outcome"]["hcg_positive"]) == (str(days_ago(9)), False)
    api("POST", f"transfers/{transfer['id']}/withdraw/", {"version": 2, "reason": "Wrong patient"})
    assert api("GET", f"embryos/{good}/")["state"] == "in_culture"


@pytest.mark.parametrize(
    ("question", "page"),
    [("chance", "consultation"), ("dose", "dose"), ("forecast", "forecast"), ("egg_freezing", "egg_freezing")],
)
def test_advice_is_the_same_record_that_the_page_shows(api, signed_in, question, page):
    cycle = make_cycle(amh_ng_ml=2.4, afc=12, bmi=23)
    advice = api("POST", "advice/", {"cycle": cycle.pk, "question": question})
    assert signed_in(api.user).get(reverse(page, args=[cycle.pk])).context["advice"].pk == advice["id"]


def test_to_wait_or_trigger_is_decided_on_the_advice_from_her_last_scan(api):
    cycle = make_cycle(start_date=days_ago(9))
    scan = {"date": str(days_ago(0)), "follicles_left": [18, 18, 17], "follicles_right": []}
    api("POST", "visits/", {"cycle": cycle.pk, **scan})
    advice = api("POST", "advice/", {"cycle": cycle.pk, "question": "stimulation"})
    assert "until" in api("POST", f"advice/{advice['id']}/wait/", {"until": str(days_ago(-3))}, expect=400)["errors"]
    assert api("POST", f"advice/{advice['id']}/wait/", {"until": str(days_ago(-1))})["choice"]["wait"]
    assert cycle.visits.get().next_visit == days_ago(-1)
    advice = api("POST", "advice/", {"cycle": cycle.pk, "question": "stimulation"})
    chosen = {"version": 1, "trigger_date": advice["outputs"]["days"][1]["date"], "trigger_time": "21:30"}
    address = f"advice/{advice['id']}/trigger/"
    assert "reason" in api("POST", address, chosen | {"trigger_drug": "agonist"}, expect=400)["errors"]
    assert api("POST", address, chosen | {"trigger_drug": "hcg"})["followed"]


def test_a_dose_is_prescribed_on_advice_that_still_holds(api, calling, embryologist):
    asking = {"cycle": make_cycle(amh_ng_ml=2.4, afc=12).pk, "question": "dose"}
    calling(embryologist)("POST", "advice/", asking | {"target": 10}, expect=403)
    assert "target" in api("POST", "advice/", asking | {"target": 99}, expect=400)["errors"]
    old, advice = api("POST", "advice/", asking), api("POST", "advice/", asking | {"target": 10})
    dose = {"version": 1, "starting_dose_iu": advice["outputs"]["suggested_iu"]}
    assert api("POST", f"advice/{old['id']}/prescription/", dose, expect=409)["code"] == "stale"
    assert (
        "reason"
        in api("POST", f"advice/{advice['id']}/prescription/", dose | {"starting_dose_iu": 300}, expect=400)["errors"]
    )
    assert api("POST", f"advice/{advice['id']}/prescription/", dose)["followed"]
    assert Cycle.objects.get().starting_dose_iu == dose["starting_dose_iu"]


@pytest.mark.long
def test_a_model_is_trained_by_a_job_activated_and_rolled_back(api, import_file, run_jobs, without_the_papers):
    import_file(simulated_file(1200))
    job = api("POST", "models/train/", {"question": "transfer"}, expect=202)
    run_jobs()
    assert api("GET", "jobs/?state=done")["results"][0]["id"] == job["id"]
    [version] = api("GET", f"models/?job={job['id']}")["results"]
    path = f"models/{version['id']}/"
    api("POST", f"{path}activate/")
    assert (version["is_active"], api("GET", path)["is_active"]) == (False, True)
    api("POST", "models/use-published/", {"question": "transfer"})
    assert not api("GET", path)["is_active"]


def test_paging_gives_every_record_once_in_as_many_queries_for_many_as_for_few(
    api, import_file, django_assert_max_num_queries
):
    import_file(simulated_file(120))
    found, address = [], "cycles/?limit=50&cycle_type=fresh"
    while address:
        page = api("GET", address)
        found, address = found + [cycle["id"] for cycle in page["results"]], page["next"]
    assert found == list(Cycle.objects.filter(cycle_type="fresh").order_by("pk").values_list("pk", flat=True))
    for kind in ("patients", "cycles", "results", "embryos", "transfers"):
        with django_assert_max_num_queries(12):
            assert len(api("GET", f"{kind}/")["results"]) > 50


@pytest.mark.parametrize(
    "query", ["clinic_id=007", "patient=", "patient=x", "patient=1&patient=2", "limit=0", "started_from=1/2/23"]
)
def test_a_filter_that_cannot_be_applied_is_refused_rather_than_passed_over(api, query):
    api("GET", f"cycles/?{query}", expect=400)


def test_a_write_that_is_sent_again_with_its_key_is_done_once(api):
    results = {"patient": make_patient().pk, "date": str(days_ago(1)), "afc": 12}
    api("POST", "results/", results | {"afc": -3}, expect=400, idempotency_key="k")
    first = api("POST", "results/", results, idempotency_key="k")
    assert api("POST", "results/", results, expect=201, idempotency_key="k") == first
    assert api("POST", "results/", results | {"afc": 13}, expect=409, idempotency_key="k")["code"] == "key_reused"
    assert Measurement.objects.count() == 1
    Receipt.objects.update(at=timezone.now() - timedelta(hours=25))
    api("POST", "patients/", {"clinic_id": "A"})
    assert not Receipt.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_retries_at_the_same_moment_all_get_the_first_answer(api):
    answers = []

    def register():
        answers.append(api("POST", "patients/", {"clinic_id": "007"}, idempotency_key="k"))
        connection.close()

    threads = [threading.Thread(target=register) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert [answer["id"] for answer in answers] == [Patient.objects.get().pk] * 4


def test_results_go_with_the_cycle_or_the_patient_that_was_entered_in_error(api):
    cycle, reason = make_cycle(afc=12), {"version": 1, "reason": "Another woman's"}
    [dated] = api("POST", "results/", {"patient": cycle.patient_id, "date": str(days_ago(90)), "amh_ng_ml": 3})
    assert len(api("GET", "results/")["results"]) == 2
    api("POST", f"cycles/{cycle.pk}/withdraw/", reason)
    assert api("GET", "results/")["results"] == [dated]
    api("POST", f"patients/{cycle.patient_id}/withdraw/", reason)
    assert api("GET", "results/")["results"] == []
    api("PATCH", f"results/{dated['id']}/", {"version": 1, "value": 2}, expect=404)


def test_advice_is_the_same_when_it_is_given_read_and_listed(api):
    make_embryos(cycle := make_cycle(amh_ng_ml=2), "4AA 3BB")
    given = [api("POST", "advice/", {"cycle": cycle.pk, "question": name}) for name in ("chance", "transfer")]
    assert api("GET", "advice/")["results"] == [api("GET", f"advice/{each['id']}/") for each in given] == given

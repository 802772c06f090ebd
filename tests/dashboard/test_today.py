from datetime import time

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse
from django.utils import timezone

from apps.clinic import records
from apps.clinic.models import AuditEvent
from apps.clinic.policy import revise_policy
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle, Visit
from apps.cycles.visits import save_visit
from apps.dashboard import tasks
from apps.dashboard.follow_up import gaps_in_the_history, outcomes_due
from apps.dashboard.keeping import KEPT
from apps.dashboard.worklist import worklist
from apps.demo.morning import Morning, keep_the_morning_live
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.models import Outcome
from apps.jobs.models import Job
from apps.patients.actions import link_patients, update_patient
from apps.patients.joining import join_patients
from apps.patients.models import Patient
from apps.planning.actions import decide
from apps.planning.advice import PLAN, advise
from apps.privacy.erasing import erase_patient
from ivf.record import stimulation
from ivf.record.values import Reading
from tests.building import days_ago, make_cycle, make_embryos, make_patient

HTMX = {"HX-Request": "true"}


def transferred(days, **known):
    cycle = make_cycle(start_date=days_ago(days + 18))
    transfer = record_transfer(cycle, [make_embryos(cycle, "4AA")[0].pk], on=days_ago(days), by=None)
    return record_outcome(transfer.outcome, known, version=1, by=None)


def listed(today=None):
    """Each heading's patients, by their names."""
    lines = worklist(today or days_ago(0)).lines
    return {heading: sorted(line.entry.name for line in lines[heading]) for heading in lines}


def cycle_of(name, **values):
    return make_cycle(make_patient(name=name), **values)


def with_stored(name, days, **embryo):
    retrieval = cycle_of(name, start_date=days_ago(200), no_transfer="deferred")
    make_embryos(retrieval, "4AA", storage="frozen", **embryo)
    return make_cycle(retrieval.patient, cycle_type="frozen", start_date=days_ago(days))


def decide_on(cycle, by, *, transfer=True):
    advice = advise(cycle, by=by)
    embryos = PLAN.read(advice).answer.best.embryos if transfer else []
    decide(advice, seen=advice.pk, embryo_pks=embryos, reason="" if transfer else "She asked to wait", by=by)


def test_only_a_transfer_that_can_be_planned_now_is_a_decision_to_make(clinician):
    with_stored("frozen", 10)
    with_stored("in 90 days", -90)
    with_stored("aneuploid", 10, pgt="aneuploid")
    with_stored("untold", 10, pgt="pending")
    make_embryos(cycle_of("fresh"), "4AA")
    for name in ("decided", "declined"):
        make_embryos(cycle := cycle_of(name), "4AA 3BB")
        decide_on(cycle, clinician, transfer=name == "decided")
    assert listed() == {
        "decisions": ["fresh", "frozen"],
        "transfers": ["decided"],
        "results": ["untold"],
        "to-close": ["aneuploid", "declined"],
        "waiting": ["in 90 days", "untold"],
    }


def test_a_decision_is_to_be_made_again_when_a_better_embryo_is_graded(clinician):
    make_embryos(cycle := cycle_of("her"), "3BC")
    decide_on(cycle, clinician)
    make_embryos(cycle, "4AA")
    assert "changed since" in worklist(days_ago(0)).lines["decisions"][0].task.note


@pytest.mark.parametrize(
    ("day", "grade", "heading", "stage"), [(1, "2PN", "waiting", "laboratory"), (5, "4AA", "decisions", "to_transfer")]
)
def test_a_recipient_follows_her_donors_dish(db, day, grade, heading, stage):
    donor = cycle_of("donor", no_transfer="deferred", retrieval_date=days_ago(day))
    recipient = cycle_of("recipient", egg_source="donor", egg_age=25)
    link_patients(recipient.patient, donor.patient, "donor", by=None)
    make_embryos(donor, grade, day=day)
    lines = [line for each in worklist(days_ago(0)).lines.values() for line in each if line.entry.pk == recipient.pk]
    assert [(line.task.heading, line.position[:2]) for line in lines] == [(heading, (stage, day))]


def test_work_leaves_when_it_is_done_and_never_because_it_is_old(import_file):
    import_file(f"age,patient_id,start_date,oocytes\n33,fed,{days_ago(15)},8\n33,old,{days_ago(100)},8\n33,x,2019,8\n")
    cycle = cycle_of("typed", oocytes=8)
    for days in (0, 60, 2000):
        lines = worklist(days_ago(-days)).lines
        assert {line.entry.patient_id for each in lines.values() for line in each} == {"fed", cycle.patient.clinic_id}
    save_cycle(cycle, {"no_transfer": "no_embryo"}, by=None)
    assert listed(days_ago(-2000)) == {"to-close": [""]}


@pytest.mark.parametrize(
    ("day", "graded", "is_due"),
    [(0, None, False), (1, None, True), (2, None, True), (2, 1, False), (3, 1, True), (4, 3, False), (5, 3, True)],
)
def test_a_dish_is_due_on_days_1_3_and_5_until_it_is_graded(db, day, graded, is_due):
    cycle = cycle_of("her", retrieval_date=days_ago(day), oocytes=8)
    if graded:
        make_embryos(cycle, {1: "2PN", 3: "8C1"}[graded], day=graded)
    assert ("dishes" in listed()) == is_due


def test_a_trigger_becomes_a_retrieval_36_hours_later_and_a_transfer_five_days_after(db):
    cycle_of("her", trigger_date=days_ago(0), trigger_time=time(21, 30), trigger_drug="hcg")
    assert [list(listed(days_ago(-days))) for days in range(4)] == [["triggers"], ["waiting"], *[["retrievals"]] * 2]
    assert worklist(days_ago(-2)).lines["retrievals"][0].task.note == "Today at 09:30"
    week = worklist(days_ago(0)).week
    assert [(at, is_set) for at, day in enumerate(week) for _, is_set in day.retrievals] == [(2, True)]
    assert [(at, is_set) for at, day in enumerate(week) for _, is_set in day.transfers] == [(7, False)]


def test_the_kept_work_follows_each_change_and_the_day(db):
    cycle = cycle_of("her", trigger_date=days_ago(2), trigger_follicles=15)
    assert (list(listed(days_ago(1))), list(listed())) == (["waiting"], ["retrievals"])
    save_cycle(cycle, {"oocytes": 15}, by=None)
    assert list(listed()) == ["waiting"]
    revise_policy({"ohss_oocytes": 12}, reason="Stricter", version=0, by=None)
    assert "alerts" in listed()


def test_after_each_kind_of_write_what_is_kept_is_what_a_new_process_would_find(db, import_file):
    def morning():
        return worklist(days_ago(0)), outcomes_due(days_ago(0)), bool(gaps_in_the_history(days_ago(0)))

    donor, recipient = cycle_of("donor"), cycle_of("recipient", egg_source="donor", egg_age=25)
    [embryo], outcome = make_embryos(donor, "4AA"), transferred(15)
    her_other_record = Patient.objects.create(
        clinic_id=outcome.transfer.cycle.patient.clinic_id.lower(), shares_id=True
    )
    writes = [
        lambda: link_patients(recipient.patient, donor.patient, "donor", by=None),
        lambda: make_embryos(donor, "4BB", pgt="pending", storage="frozen"),
        lambda: update_patient(donor.patient, {"name": "Dora"}, version=1, by=None),
        lambda: record_transfer(recipient, [embryo.pk], on=days_ago(0), by=None),
        lambda: join_patients(her_other_record, outcome.transfer.cycle.patient, by=None),
        lambda: record_outcome(Outcome.objects.get(pk=outcome.pk), {"hcg_positive": False}, version=2, by=None),
        lambda: import_file(f"cycle_id,start_date,age\nNEW,{days_ago(3)},30\n"),
        lambda: import_file("cycle_id,start_date,age,embryos_transferred\nOLD,2020-01-01,30,1\n"),
        lambda: records.withdraw(Cycle.objects.get(clinic_id="NEW"), "Wrong", version=1, by=None),
        lambda: erase_patient(donor.patient.clinic_id, reason="She asked", by=None),
    ]
    for write in writes:
        before = morning()
        write()
        kept = morning()
        KEPT.clear()
        assert kept == morning() != before


def test_an_embryo_that_one_recipient_has_had_is_no_longer_decided_on_for_another(clinician):
    donor = cycle_of("donor", no_transfer="deferred", retrieval_date=days_ago(5))
    first, second = (cycle_of(name, egg_source="donor", egg_age=25) for name in ("first", "second"))
    for recipient in (first, second):
        link_patients(recipient.patient, donor.patient, "donor", by=None)
    best, _ = make_embryos(donor, "4AA 3BB")
    decide_on(second, clinician)
    assert listed()["transfers"] == ["second"]

    record_transfer(first, [best.pk], on=days_ago(0), by=None)
    assert ("transfers" in listed(), listed()["decisions"]) == (False, ["second"])


def test_a_task_leads_to_a_page_that_its_roles_may_open_and_others_are_told_whose_it_is(signed_in, embryologist, nurse):
    for action in (each for each in vars(tasks).values() if isinstance(each, tasks.Action)):
        assert set(action.roles) <= resolve(reverse(action.page, args=[1])).func.allowed
    cycle = cycle_of("her", trigger_date=days_ago(2))
    theirs, hers = (signed_in(user).get(reverse("today")).text for user in (embryologist, nurse))
    assert [reverse("retrieval", args=[cycle.pk]) in page for page in (theirs, hers)] == [True, False]
    assert "For the clinician or embryologist" in hers
    assert AuditEvent.objects.last().after["patients"] == [cycle.patient_id]


@pytest.mark.long
def test_a_full_morning_stays_live_and_twice_as_many_women_take_no_more_queries(signed_in, clinician):
    (morning := Morning(days_ago(0))).add()
    first = listed()
    assert first.keys() == set(tasks.Heading) - {"to-close"}
    notes = [line.task.note.split(" (")[0] for line in worklist(days_ago(0)).lines["alerts"]]
    assert notes == ["Risk of OHSS", "Response far under what was expected"]
    client = signed_in(clinician)

    def queries():
        client.get(reverse("today"))
        KEPT.clear()
        with CaptureQueriesContext(connection) as made:
            client.get(reverse("today"))
        return len(made)

    before = queries()
    with transaction.atomic():
        morning.add()
        assert queries() == before
        transaction.set_rollback(True)
    for days in (3, 40):
        with transaction.atomic():
            keep_the_morning_live(days_ago(-days))
            assert (listed(days_ago(-days)), len(outcomes_due(days_ago(-days)))) == (first, 2)
            transaction.set_rollback(True)


@pytest.mark.parametrize(
    ("days", "known", "expected"),
    [
        (13, {}, None),
        (14, {}, ("Pregnancy test", False)),
        (22, {}, ("Pregnancy test", True)),
        (22, {"hcg_positive": False}, None),
        (22, {"lost_to_follow_up": True}, None),
        (34, {"hcg_positive": True}, None),
        (35, {"hcg_positive": True}, ("First scan", False)),
        (70, {"sacs": 1, "heartbeats": 0}, None),
        (90, {"heartbeats": 1}, ("Scan at 11 weeks", True)),
        (200, {"heartbeats": 1, "ongoing": 1}, None),
        (270, {"heartbeats": 1}, ("Birth", False)),
        (320, {"ongoing": 1}, ("Birth", True)),
        (320, {"heartbeats": 1, "live_births": 1}, None),
    ],
)
def test_each_step_of_an_outcome_falls_due_in_its_time(db, days, known, expected):
    transferred(days, **known)
    due = outcomes_due(timezone.localdate())
    assert [(each.step.title, each.is_overdue) for each in due] == ([expected] if expected else [])


def test_an_imported_transfer_is_chased_for_good_if_it_was_under_way_and_else_is_history(import_file, signed_in, nurse):
    import_file(f"age,start_date,embryos_transferred\n33,{days_ago(35)},1\n33,2020,1\n33,,1\n33,{days_ago(90)},1\n")
    for today in (days_ago(0), days_ago(-1000)):
        assert [each.on for each in outcomes_due(today)] == [days_ago(2)]
    assert len(signed_in(nurse).get(reverse("worklist", args=["history"])).context["outcomes"]) == 3


def test_an_outcome_is_entered_in_place_step_by_step(signed_in, clinician):
    outcome, client = transferred(40), signed_in(clinician)

    def enter(version, **data):
        return client.post(reverse("enter_outcome", args=[outcome.pk]), {"version": version, **data}, headers=HTMX).text

    assert "Enter the result" in enter(2)
    assert "First scan" in enter(2, hcg_positive="True", live_births="1")
    assert "was not saved" in enter(2, hcg_positive="False")
    assert "Heartbeats: &quot;x&quot; is not a number" in enter(3, heartbeats="x")
    assert "an embryo has split" in enter(3, sacs="1", heartbeats="2")
    assert "<form" not in enter(3, sacs="1", heartbeats="1")
    assert Outcome.objects.values_list("hcg_positive", "sacs", "heartbeats", "live_births").get() == (True, 1, 1, None)
    assert AuditEvent.objects.filter(action="outcome.changed", by=clinician).count() == 2


def test_a_long_list_has_pages_and_today_has_no_query_for_each_row(
    signed_in, clinician, import_file, django_assert_max_num_queries
):
    import_file("age,start_date,embryos_transferred\n" + f"33,{days_ago(50)},1\n" * 60)
    client = signed_in(clinician)
    client.get(reverse("today"))
    KEPT.clear()
    with django_assert_max_num_queries(17):
        assert "See all 60" in client.get(reverse("today")).text
    assert len(client.get(reverse("worklist", args=["outcomes"]), {"page": 3}).context["outcomes"]) == 10


def test_an_administrator_sees_every_job_and_no_patient_and_others_see_their_own(signed_in, administrator, clinician):
    cycle_of("Secret", oocytes=0)
    Job.objects.create(title="Theirs", by=administrator, state="failed", failure="The file is empty.")
    Job.objects.create(title="Hers", by=clinician, state="done", result_url="/")
    theirs, hers = (signed_in(user).get(reverse("today")).text for user in (administrator, clinician))
    assert [word in theirs for word in ("The file is empty.", "Hers", "Secret")] == [True, True, False]
    assert [word in hers for word in ("Theirs", "Hers", "Secret")] == [False, True, True]
    assert signed_in(administrator).get(reverse("worklist", args=["outcomes"])).status_code == 403


def test_blood_results_are_awaited_until_they_come_or_none_was_taken(db):
    cycle = cycle_of("her", start_date=days_ago(7))
    save_visit(Visit(cycle=cycle), stimulation.Visit(days_ago(2), e2_pg_ml=Reading(300)), by=None)
    visit = save_visit(Visit(cycle=cycle), stimulation.Visit(days_ago(0), (12,), (11,)), by=None)
    assert "results" in listed()
    visit = save_visit(visit, visit.event._replace(no_blood=True), version=visit.version, by=None)
    assert "results" not in listed()
    assert not save_visit(visit, visit.event._replace(e2_pg_ml=Reading(500)), version=visit.version, by=None).no_blood

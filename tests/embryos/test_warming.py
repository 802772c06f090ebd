import json
from datetime import date

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from apps.api.tokens import issue_token
from apps.clinic.models import Policy
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.dashboard.worklist import worklist
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.dish import Entry, dish_of, dish_version, save_dish
from apps.embryos.history import history
from apps.embryos.lots import lots_of
from apps.embryos.models import Embryo
from apps.learning.advice import alerts_now, treatments_around
from apps.learning.models import Advice, Decision
from apps.patients.models import Link
from apps.planning.actions import decide
from apps.planning.advice import advise
from apps.privacy.erasing import erase_patient
from apps.privacy.holdings import Holdings
from ivf.errors import Refused
from tests.building import days_ago, form_data, make_cycle, make_embryos, make_own_field, make_patient, warm
from tests.privacy.test_requests import everything


@pytest.fixture
def stored(db):
    return make_embryos(make_cycle(age=31, start_date=days_ago(900)), "4AA 4BB 3BB", storage="frozen")


@pytest.fixture
def lot(db):
    return make_cycle(cycle_type="egg_freezing", age=30, start_date=days_ago(900), oocytes=12, mature_oocytes=10)


def frozen_cycle(stored, **values):
    return make_cycle(stored[0].cycle.patient, cycle_type="frozen", **values)


def recipient_of(giver, role, **values):
    """`role` is what the giver is to her, unless she is the giver's carrier."""
    her = make_patient()
    patient, other = (giver, her) if role == "carrier" else (her, giver)
    Link.objects.create(patient=patient, other=other, role=role)
    return make_cycle(her, age=44, egg_source="donor", **values)


def choices(cycle):
    return {pk for option in advise(cycle, by=None).outputs["options"] for pk in option["embryos"]}


def codes(cycle):
    return [alert.code for alert in alerts_now(treatments_around(cycle)[cycle.pk], Policy())]


def test_a_grade_after_warming_keeps_the_day_and_the_embryo_is_used_once(stored, signed_in, embryologist):
    lost, used, left = stored
    cycle, client = frozen_cycle(stored), signed_in(embryologist)
    address = reverse("warming", args=[cycle.pk])
    cells = {f"embryo-{lost.pk}-result": "lost", f"embryo-{used.pk}-result": "survived"}
    client.post(address, form_data(client.get(address), **cells, **{f"embryo-{used.pk}-grade": "D6 5bb"}))
    assert choices(cycle) == {used.pk}
    assert choices(frozen_cycle(stored)) == {left.pk}

    record_transfer(cycle, [used.pk], on=days_ago(0), by=None)
    row = history()[cycle.pk]
    assert (row["transfer_day"], row["embryo_grades"][0].spelling) == (5, "5BB")
    assert (row["blastocysts_warmed"], row["blastocysts_survived"]) == (2, 1)
    assert [(e.frozen_day, e.state) for e in dish_of(lost.cycle)] == [
        (5, "Did not survive warming"),
        (5, "Transferred"),
        (5, "Frozen on day 5"),
    ]


def test_a_cleaving_embryo_that_is_cultured_on_takes_its_new_day(db):
    stored = make_embryos(make_cycle(), "8C1", day=3, storage="frozen")
    cycle = frozen_cycle(stored)
    with pytest.raises(Refused, match="add the day"):
        warm(cycle, (stored[0], "survived", "4AA"))
    warm(cycle, (stored[0], "survived", "D5 4AA"))
    assert record_transfer(cycle, [stored[0].pk], on=days_ago(0), by=None).day == 5


def test_a_refrozen_embryo_is_for_a_later_cycle_which_then_fixes_the_first_warming(stored):
    first, second = frozen_cycle(stored), frozen_cycle(stored)
    warm(first, (stored[0], "refrozen"))
    assert stored[0].pk in choices(second) - choices(first)
    warm(second, (stored[0], "survived"))
    with pytest.raises(Refused, match="used in a later cycle"):
        warm(first, (stored[0], "lost"))


def test_a_warming_can_be_taken_back_but_not_from_the_grid(stored):
    cycle, origin = frozen_cycle(stored), stored[0].cycle
    warm(cycle, (stored[0], "lost"))
    with pytest.raises(Refused, match="correct the warming"):
        save_dish(origin, [Entry(1, {}, storage="frozen")], version=dish_version(dish_of(origin)), by=None)
    with pytest.raises(Refused, match="contradicts the warming"):
        save_cycle(cycle, {"cycle_type": "fresh"}, by=None)
    warm(cycle, (stored[0], ""))
    assert Embryo.objects.stored().count() == 3


def test_a_warming_and_its_transfer_keep_their_order(stored):
    cycle = frozen_cycle(stored)
    for on, cause in ((-1, "future"), (30, "before the start")):
        with pytest.raises(Refused, match=cause):
            warm(cycle, (stored[0], "survived"), on=days_ago(on))
    warm(cycle, (stored[0], "survived"), (stored[1], "survived"), on=days_ago(2))
    with pytest.raises(Refused, match="before the warming"):
        record_transfer(cycle, [stored[0].pk], on=days_ago(3), by=None)
    record_transfer(cycle, [stored[0].pk], on=days_ago(2), by=None)
    with pytest.raises(Refused, match="was transferred in this cycle"):
        warm(cycle, (stored[0], "lost"), on=days_ago(2))
    assert "refreeze or discard" in worklist(days_ago(0)).lines["dishes"][0].task.note


def test_own_laboratory_fields_are_on_a_frozen_cycle(stored, signed_in, embryologist):
    make_own_field("warming_kit", known=4)
    cycle, client = frozen_cycle(stored), signed_in(embryologist)
    assert (address := reverse("laboratory", args=[cycle.pk])) in client.get(cycle.get_absolute_url()).text
    assert "Warming kit" in client.get(address).text


def test_eggs_are_counted_down_and_keep_their_age_through_to_a_frozen_embryo(lot, signed_in, clinician):
    cycle = make_cycle(lot.patient, cycle_type="frozen_eggs", age=40)
    with pytest.raises(Refused, match="froze 10 eggs"):
        warm(cycle, eggs=[(lot, 11)])
    warm(cycle, eggs=[(lot, 6, 5)], on=days_ago(6))
    her_page = signed_in(clinician).get(lot.patient.get_absolute_url()).text
    assert "<strong>4</strong> of 10" in her_page
    assert "10 eggs frozen" in " ".join(strip_tags(her_page).split())
    with pytest.raises(Refused, match="froze 5 eggs"):
        save_cycle(lot, {"mature_oocytes": 5}, by=None)

    later = frozen_cycle(embryos := make_embryos(cycle, "4AA", storage="frozen"), age=41)
    record_transfer(later, [embryos[0].pk], on=days_ago(0), by=None)
    rows = history()
    assert rows[cycle.pk].items() >= {"eggs_warmed": 6, "eggs_survived": 5, "source_cycle_id": lot.clinic_id}.items()
    assert rows[cycle.pk]["egg_age"] == rows[later.pk]["egg_age"] == 30


def test_a_history_file_counts_a_lot_down(import_file):
    import_file(
        "patient_id,cycle_id,age,cycle_type,mature_oocytes,source_cycle_id,eggs_warmed\n"
        "P,A,31,egg_freezing,12,,\nP,B,38,frozen_eggs,,A,7\n"
    )
    [lot] = lots_of([next(iter(history().values()))["patient_pk"]])
    assert (lot.egg_age, lot.left) == (31, 5)


@pytest.mark.parametrize(
    ("cycle", "column", "value", "cause"),
    [
        ("B", "start_date", "2024-03-20", "before the start of cycle B"),
        ("A", "retrieval_date", "2024-03-16", "before the retrieval of cycle A"),
        ("B", "transfer_date", "2024-03-14", "after the transfer"),
        ("A", "mature_oocytes", "6", "7 have been warmed"),
        ("B", "cycle_type", "fresh", "A warming in the app"),
        ("B", "start_date", "2024-03-02", None),
    ],
)
def test_a_file_cannot_contradict_a_warming(import_file, cycle, column, value, cause):
    import_file(
        "patient_id,cycle_id,age,start_date,cycle_type,mature_oocytes,embryo_grades\n"
        "P,A,31,2024-03-01,egg_freezing,12,\nP,B,31,2024-03-10,frozen_eggs,,4AA\n"
    )
    lot, thaw = Cycle.objects.order_by("clinic_id")
    warm(thaw, eggs=[(lot, 7)], on=date(2024, 3, 15))
    report = import_file(f"patient_id,cycle_id,age,{column}\nP,{cycle},31,{value}\n")
    assert [cause in each["reason"] for each in report["rejected"]] == ([True] if cause else [])


def test_the_api_warms_embryos_and_eggs(stored, lot, client, embryologist):
    headers = {"Authorization": f"Bearer {issue_token(embryologist, 'Tests', by=None)}"}

    def patch(cycle, **body):
        body["date"] = str(days_ago(0))
        return client.patch(f"/api/v1/warmings/{cycle.pk}/", body, "application/json", headers=headers)

    cycle, entry = frozen_cycle(stored), {"embryo": stored[0].pk, "result": "survived", "grade": "4AB"}
    assert patch(cycle, embryos=[entry]).json()["embryos"][0] == entry
    assert patch(cycle, embryos=[entry]).status_code == 409
    assert patch(frozen_cycle(stored), embryos=[entry]).status_code == 400
    thaw = make_cycle(lot.patient, cycle_type="frozen_eggs")
    assert patch(thaw, eggs=[{"lot": lot.pk, "warmed": 4}]).json()["eggs"][0]["left"] == 6


@pytest.mark.parametrize("role", ["donor", "partner", "carrier"])
def test_a_linked_patients_embryo_exists_once_and_the_pregnancy_is_of_the_woman_who_carries(stored, role):
    giver = stored[0].cycle.patient
    cycle = recipient_of(giver, role, cycle_type="frozen", gestational_carrier=role == "carrier")
    assert advise(cycle, by=None).outputs["recommended"]["embryos"] == [stored[0].pk]
    transfer = record_transfer(cycle, [stored[0].pk], on=days_ago(15), by=None)
    record_outcome(transfer.outcome, {"hcg_positive": True}, version=1, by=None)

    row = history([cycle.patient_id])[cycle.pk]
    assert (row["egg_source"], row["egg_age"], row["embryos_transferred"]) == ("donor", 31, 1)
    hers = frozen_cycle(stored)
    assert (codes(cycle), codes(hers)) == (["pregnant"], [])
    assert choices(hers) == {stored[1].pk, stored[2].pk}


@pytest.mark.parametrize(("age", "egg_age", "is_asked"), [(42, "", True), (42, 42, False), (25, "", False)])
def test_a_blank_egg_age_is_questioned_if_a_linked_donor_is_older(signed_in, clinician, age, egg_age, is_asked):
    her, giver = make_patient(), make_patient(date_of_birth=days_ago(366 * age))
    Link.objects.create(patient=her, other=giver, role="partner")
    client, address = signed_in(clinician), reverse("start_cycle", args=[her.pk])
    typed = form_data(client.get(address), cycle_type="fresh", egg_source="donor", age=33, egg_age=egg_age)
    answer = client.post(address, typed)
    assert (answer.status_code, "linked to her, is 42" in answer.text) == ((200, True) if is_asked else (302, False))


def test_a_recipients_advice_holds_no_id_of_her_donors(stored):
    donors = stored[0].cycle
    record_transfer(frozen_cycle(stored), [stored[1].pk], on=days_ago(0), by=None)
    cycle = recipient_of(donors.patient, "donor", cycle_type="frozen")
    advice = advise(cycle, by=None)
    told = json.dumps([advice.inputs, advice.outputs])
    assert "of a linked patient's cycle" in told
    assert donors.patient.clinic_id not in told


def test_a_donor_cannot_have_her_recipients_embryos(stored):
    donor = make_patient()
    Link.objects.create(patient=stored[0].cycle.patient, other=donor, role="donor")
    with pytest.raises(Refused, match="this patient's embryos"):
        record_transfer(
            make_cycle(donor, cycle_type="frozen", egg_source="donor"), [stored[0].pk], on=days_ago(0), by=None
        )


def test_ohss_holds_back_the_woman_who_was_stimulated_and_not_her_partner(db):
    stimulated = make_cycle(age=29, oocytes=25, ohss=True)
    [embryo] = make_embryos(stimulated, "4AA")
    assert advise(stimulated, by=None).outputs["hold"] == "freeze_all"
    plan = advise(recipient_of(stimulated.patient, "partner"), by=None).outputs
    assert (plan["alerts"], plan["recommended"]["embryos"]) == ([], [embryo.pk])


def test_an_erased_donors_embryos_keep_their_numbers_and_her_dates_leave_the_advice(stored, store, clinician):
    giver, since = stored[0].cycle.patient, stored[0].cycle.start_in_words
    second = make_embryos(make_cycle(giver, age=32, start_date=days_ago(500)), "4AA 4AB 4BA", storage="frozen")
    cycle = recipient_of(giver, "donor", cycle_type="frozen")
    anothers = make_embryos(make_cycle(age=25, start_date=days_ago(700)), "3BB", storage="frozen")[0]
    Link.objects.create(patient=cycle.patient, other=anothers.cycle.patient, role="donor")
    warm(cycle, (stored[2], "survived"), (second[1], "survived"), (second[2], "refrozen"))
    advice = advise(cycle, by=clinician)
    decide(advice, seen=advice.pk, embryo_pks=[stored[2].pk], reason="She prefers it", by=clinician)
    save_cycle(stored[0].cycle, {"start_date": days_ago(901)}, version=1, by=clinician)

    erase_patient(giver.clinic_id, reason="Asked", by=None)
    assert {embryo.pk: embryo.name for embryo in dish_of(cycle)} == {
        second[1].pk: "2",
        stored[2].pk: "3",
        second[2].pk: "3 (listed as 4)",
    }
    kept = everything()
    assert [since in kept, second[0].cycle.start_in_words in kept] == [False, False]
    assert anothers.cycle.start_in_words in str(Advice.objects.get().inputs)
    assert Decision.objects.get().summary == "Transfer no. 3 of a linked patient's cycle (3BB)"


@pytest.mark.parametrize("erased", ["giver", "recipient"])
def test_erasing_one_of_two_linked_patients_leaves_the_others_record_true(stored, store, erased):
    giver = stored[0].cycle.patient
    lot = make_cycle(giver, cycle_type="egg_freezing", age=30, start_date=days_ago(990), mature_oocytes=10)
    cycle = recipient_of(giver, "donor", cycle_type="frozen")
    thaw = make_cycle(cycle.patient, cycle_type="frozen_eggs", egg_source="donor", age=44)
    warm(cycle, (stored[0], "survived"), (stored[1], "lost"))
    warm(thaw, eggs=[(lot, 6, 5)])
    record_transfer(cycle, [stored[0].pk], on=days_ago(0), by=None)
    assert Holdings(giver.clinic_id).counts().recipients == 2

    erase_patient((giver if erased == "giver" else cycle.patient).clinic_id, reason="Asked", by=None)
    if erased == "giver":
        rows = history()
        assert (rows[cycle.pk]["egg_age"], rows[cycle.pk]["embryo_grades"][0].spelling) == (31, "4AA")
        assert (rows[thaw.pk]["egg_age"], rows[thaw.pk]["eggs_warmed"]) == (30, 6)
    else:
        assert list(Embryo.objects.stored()) == [stored[2]]
        assert lots_of([giver.pk])[0].left == 4

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.clinic import records
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.embryos.actions import record_outcome, record_transfer
from apps.forecast.results import State
from apps.patients.actions import link_patients
from tests.building import days_ago, make_cycle, make_embryos, make_patient, warm


@pytest.fixture
def see(clinician, signed_in):
    client = signed_in(clinician)

    def get(name, record):
        response = client.get(reverse(name, args=[record.pk]))
        assert response.status_code == 200
        response.words = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.content.decode())).split())
        return response

    return get


def answer(response):
    return response.context["answer"]


def leading(response):
    return re.search(r'class="(?:chance"|answer(?! now)).*?<h2>(.*?)</h2>', response.content.decode(), re.DOTALL)[1]


def count(cycle, **values):
    cycle.refresh_from_db()
    return save_cycle(cycle, values, version=cycle.version, by=None)


def transfer(cycle, embryo, days, **outcome):
    made = record_transfer(cycle, [embryo.pk], on=days_ago(days), by=None)
    return record_outcome(made.outcome, outcome, version=1, by=None) if outcome else made.outcome


def test_predict_forecasts_each_row_from_its_last_count(predict):
    rows = "A,35,2,,,\nB,35,2,10,8,6\nC,35,0.02,,,\nD,35,2,5,7,\nE,35,2,ten,,\n"
    start, later, failing, impossible, unread = predict(
        "forecast", "cycle_id,age,amh_ng_ml,oocytes,mature_oocytes,fertilised\n" + rows
    )
    assert list(start["stages"]) == ["oocytes", "mature_oocytes", "fertilised", "blastocysts", "usable", "euploid"]
    assert list(later["stages"]) == ["blastocysts", "usable", "euploid"]
    blastocysts = later["stages"]["blastocysts"]
    assert list(blastocysts) == ["mean", "low", "high", "chances"]
    assert blastocysts["mean"] == pytest.approx(6 * 0.57, abs=0.06)
    assert (len(blastocysts["chances"]), sum(blastocysts["chances"])) == (7, pytest.approx(1))
    assert 0 < later["two_children"] < later["live_birth"] < 1
    assert list(start["eggs_for"]) == ["0.5", "0.75", "0.9"]
    assert (failing["live_birth"], failing["alerts"], len(failing["stages"])) == (None, ["very_low_reserve"], 6)
    assert "mature_oocytes" in impossible["declined"]
    assert "oocytes" in unread["declined"]


def test_she_has_one_headline_on_every_page_and_handout(see):
    cycle = make_cycle(amh_ng_ml=2)

    def headlines():
        forecast, consultation = see("forecast", cycle), see("consultation", cycle)
        handouts = see("forecast_handout", forecast.context["advice"]), see("handout", consultation.context["advice"])
        return {leading(page) for page in (forecast, consultation, see("patient", cycle.patient), *handouts)}

    national = round(100 * answer(see("consultation", cycle)).national.live_birth)
    assert headlines() == {f"About {national} in 100 have a baby"}
    count(cycle, oocytes=2)
    [moved] = headlines()
    assert int(moved.split()[1]) < national / 2
    page = see("forecast", cycle)
    assert f"gave {national} in 100. It now rests on 2 eggs" in page.words
    assert "Unusually low" in page.words
    count(cycle, mature_oocytes=2)  # nobody opens a page
    count(cycle, fertilised=2)
    assert f"it was {moved.split()[1]} in 100. It now rests on 2 fertilised" in see("patient", cycle.patient).words
    make_embryos(cycle, "4AA 3BB")
    [graded] = headlines()
    assert graded != moved


def test_a_recipients_figure_says_that_it_leaves_out_her_donors_embryos(see):
    donor = make_cycle(start_date=days_ago(18), age=25, no_transfer="deferred", retrieval_date=days_ago(5))
    recipient = make_cycle(start_date=days_ago(18), egg_source="donor", egg_age=25)
    link_patients(recipient.patient, donor.patient, "donor", by=None)
    assert "does not yet allow for the embryos" not in see("patient", recipient.patient).words
    assert "end with no embryo" in see("forecast", recipient).words
    make_embryos(donor, "3CC")
    for page in (see("patient", recipient.patient), see("consultation", recipient)):
        assert "does not yet allow for the embryos" in page.words
    assert "already growing" in see("forecast", recipient).words
    assert "end with no embryo" not in see("forecast", recipient).words


def test_the_forecast_follows_her_very_embryos_to_a_birth(see):
    cycle = make_cycle(start_date=days_ago(400), oocytes=10, fertilised=3)
    best, *_ = make_embryos(cycle, "4AA 4BB arrested")
    poor = make_cycle(start_date=days_ago(400), oocytes=10, fertilised=3)
    make_embryos(poor, "3BC 3CC arrested")
    graded = answer(see("forecast", cycle))
    assert graded.live_birth > answer(see("forecast", poor)).live_birth + 0.2
    assert (sum(each.count for each in graded.holdings), graded.stages) == (2, {})

    outcome = transfer(cycle, best, 382)
    assert answer(see("forecast", cycle)).headline.chance == pytest.approx(graded.live_birth, abs=0.05)
    seen = []
    for step in ({"hcg_positive": True}, {"heartbeats": 1}, {"live_births": 1}):
        outcome = record_outcome(outcome, step, version=outcome.version, by=None)
        seen.append(answer(see("forecast", cycle)).headline)
    assert [each.state for each in seen] == [State.AWAITING_SCAN, State.PREGNANT, State.BORN]
    assert seen[0].chance is None
    assert seen[1].chance > 0.85 > 0.4 > seen[2].chance


def test_stored_embryos_give_one_figure_from_either_cycle_and_for_her_family(see):
    retrieval = make_cycle(start_date=days_ago(120), amh_ng_ml=2, oocytes=10)
    [first] = make_embryos(retrieval, "4AA")
    make_embryos(retrieval, "4BB 4AB", storage="frozen")
    make_embryos(retrieval, "4AA", storage="frozen", pgt="aneuploid")
    transfer(retrieval, first, 102, hcg_positive=False)
    frozen = make_cycle(retrieval.patient, cycle_type="frozen", start_date=days_ago(5))
    family = answer(see("family", frozen))
    assert answer(see("forecast", retrieval)).live_birth == pytest.approx(family.one)
    assert answer(see("forecast", frozen)).live_birth == pytest.approx(family.one)
    assert sum(each.count for each in family.holdings) == 2
    now, in_one, in_two = (each.two for each in family.retrievals)
    assert now > in_one > in_two > family.two > 0
    assert "Planning your family" in see("forecast_handout", see("family", frozen).context["advice"]).words


def test_an_imported_retrieval_knows_what_became_of_its_frozen_embryos(see, import_file):
    import_file(
        "patient_id,cycle_id,start_date,cycle_type,source_cycle_id,age,oocytes,embryos_frozen,embryos_transferred,"
        "heartbeats,live_births\nA,A1,2024-01-05,fresh,,33,12,3,1,0,0\nA,A2,2024-05-05,frozen,A1,33,,,1,1,1\n"
    )
    found = answer(see("forecast", Cycle.objects.get(clinic_id="A1")))
    assert (found.headline.state, found.can_be_reviewed) == (State.BORN, False)
    assert [each.count for each in found.holdings] == [2]
    assert "unlisted_embryos" in [note.code for note in found.notes]


def test_egg_freezing_from_the_first_consultation_to_the_cycle_that_warms_them(see):
    her = make_patient()
    first = make_cycle(her, cycle_type="egg_freezing", age=33, amh_ng_ml=2, start_date=days_ago(3000))
    consultation, page = see("consultation", first), see("egg_freezing", first)
    assert "No advice" not in consultation.words
    assert leading(page).startswith(leading(consultation))
    eggs, cycles = zip(*((each.eggs, each.cycles) for each in answer(page).targets), strict=True)
    assert eggs[0] < eggs[1] < eggs[2]
    assert cycles[0] == 1 < cycles[2]

    count(first, oocytes=10, mature_oocytes=8)
    one_lot = answer(see("egg_freezing", first)).stored_one
    second = make_cycle(her, cycle_type="egg_freezing", age=38, start_date=days_ago(1200), mature_oocytes=6)
    page = see("egg_freezing", second)
    assert [(each.count, each.egg_age) for each in answer(page).holdings] == [(8, 33), (6, 38)]
    assert one_lot + 0.05 < answer(page).stored_one == pytest.approx(answer(see("forecast", second)).live_birth)
    assert answer(see("forecast", second)).no_embryo < 0.1
    assert "never a guarantee" in see("forecast_handout", page.context["advice"]).words

    thaw = make_cycle(her, cycle_type="frozen_eggs", age=41)
    warm(thaw, eggs=[(first, 8, None)])
    assert answer(see("forecast", thaw)).live_birth == pytest.approx(one_lot, abs=0.03)
    assert [each.count for each in answer(see("family", thaw)).holdings] == [6]


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        ({"cancelled": "poor_response"}, "The cycle was cancelled."),
        ({"oocytes": 0}, "There were no eggs."),
        ({"oocytes": 2, "mature_oocytes": 0}, "There were no mature eggs."),
        ({"oocytes": 8, "fertilised": 0}, "There were no fertilised eggs."),
        ({"fertilised": 3, "blastocysts": 0}, "There were no blastocysts."),
        ({"blastocysts": 2, "biopsied": 2, "euploid": 0, "embryos_frozen": 2}, "There were no euploid embryos."),
    ],
)
def test_zero_at_any_stage_gives_a_kind_and_true_page(see, counts, said):
    cycle = make_cycle(**counts)
    handout = see("forecast_handout", see("forecast", cycle).context["advice"]).words
    assert said in handout
    assert "We are very sorry" in handout
    assert "have a baby" not in handout
    assert "to come" not in handout.replace("still to come", "")
    assert "If you try again" in see("forecast_handout", see("review", cycle).context["advice"]).words


def test_the_review_tells_the_unusual_from_chance_and_allows_for_her_own_rates(see):
    cycle = make_cycle(amh_ng_ml=2.4, oocytes=12, mature_oocytes=10, fertilised=1)
    assert "A cycle is reviewed once it has ended" in see("review", cycle).words
    count(cycle, blastocysts=0)
    review = answer(see("review", cycle))
    assert [line.finding for line in review.lines] == ["within", "within", "unusually_low", "within"]
    fertilised = review.next_cycle.lines[2]
    assert 2 < fertilised.line.expected.mean < fertilised.like_others.mean - 1
    assert review.next_cycle.leaning == -1

    following = make_cycle(cycle.patient, start_date=days_ago(0), age=34.1)
    assert review.next_cycle.by_the_consultation.chance == pytest.approx(
        answer(see("forecast", following)).headline.chance
    )


def test_a_handout_says_when_it_is_out_of_date_and_still_shows_what_she_was_told(see):
    cycle = make_cycle(oocytes=10)
    page = see("forecast", cycle)
    assert "out of date" not in see("forecast_handout", page.context["advice"]).words
    count(cycle, fertilised=2)
    for name in ("forecast_handout", "stored_advice"):
        later = see(name, page.context["advice"])
        assert "New: Fertilised, 2." in later.words
        assert leading(later) == leading(page)


def test_contradictory_counts_are_declined_on_every_page_unless_her_embryos_are_known(see):
    cycle = make_cycle(oocytes=5, mature_oocytes=7)
    for page in (see("forecast", cycle), see("consultation", cycle), see("patient", cycle.patient)):
        assert "Mature oocytes (7) is more than Oocytes (5)" in page.words
    make_embryos(cycle, "4AA")
    assert "The chance rests on the embryos alone" in see("forecast", cycle).words


def test_far_too_few_follicles_take_the_headline_from_the_consultation(see):
    cycle = make_cycle(amh_ng_ml=3, trigger_follicles=2)
    found = answer(see("forecast", cycle))
    assert found.headline.chance == pytest.approx(found.live_birth)
    assert found.headline.chance < min(found.before.chance / 2, 1 - found.no_embryo)
    for page in (see("patient", cycle.patient), see("consultation", cycle)):
        assert "rests on the scan, with 2 follicles" in page.words


def test_a_pregnant_woman_is_offered_no_retrieval_now(see):
    cycle = make_cycle(start_date=days_ago(70), amh_ng_ml=2, oocytes=10)
    transfer(cycle, *make_embryos(cycle, "4AA"), 52, hcg_positive=True, heartbeats=1)
    assert [each.in_years for each in answer(see("family", cycle)).retrievals] == [1, 2]


def test_the_pages_queries_do_not_grow_with_her_embryos(see):
    def queries(grades):
        make_embryos(cycle := make_cycle(oocytes=20), grades, storage="frozen")
        with CaptureQueriesContext(connection) as made:
            see("forecast", cycle)
        return len(made)

    queries("4AA")
    assert queries("4AA 4BB " * 6) == queries("4AA 3BB")


def test_a_heartbeat_does_not_change_the_chance_that_held_at_an_earlier_count(see):
    cycle = make_cycle(start_date=days_ago(60), oocytes=9, mature_oocytes=7)
    outcome = transfer(cycle, make_embryos(cycle, "4AA")[0], 40)
    before = answer(see("forecast", cycle))
    record_outcome(outcome, {"hcg_positive": True, "heartbeats": 1}, version=1, by=None)
    after = answer(see("forecast", cycle))
    assert after.lines == before.lines
    assert after.headline.chance > 0.8 > after.lines[-1].chance_after


@pytest.mark.parametrize("grades", ["4AA", "4AA 4AB", "4AA 4AB 4BB 3BB"])
def test_neither_the_advised_transfer_nor_freezing_the_rest_moves_her_chance(see, grades):
    cycle = make_cycle(oocytes=10, fertilised=4, retrieval_date=days_ago(5))
    best, *rest = make_embryos(cycle, grades)
    before = answer(see("forecast", cycle)).headline.chance
    transfer(cycle, best, 0)
    transferred = answer(see("forecast", cycle)).headline.chance
    for embryo in rest:
        records.change(embryo, {"storage": "frozen"}, version=embryo.version, by=None)
    assert answer(see("forecast", cycle)).headline.chance == transferred == pytest.approx(before, abs=0.01)

from collections import Counter

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone

from apps.clinic.models import OwnField
from apps.dashboard.indicators import counting
from apps.dashboard.indicators.definitions import INDICATORS, THRESHOLDS
from apps.dashboard.indicators.facts import gather
from apps.dashboard.indicators.scores import Score, score, trend
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.dish import Entry, dish_version, save_dish
from apps.patients.actions import update_patient
from tests.building import days_ago, make_cycle, make_patient, simulated_file

HISTORY = """\
start_date,age,cycle_type,egg_source,sperm_source,protocol,cancelled,ohss,insemination,oocytes,mature_oocytes,\
fertilised,transfer_day,embryos_transferred,pgt,heartbeats,live_births
2020,30,,,,antagonist,,no,icsi,12,10,8,5,1,,2,2
2020,39.9,,,,antagonist,,yes,icsi,8,6,3,5,2,,1,1
2021,35,,,,long agonist,,no,ivf,10,,7,3,2,,0,0
2021,35,,,,long agonist,,,ivf,5,,0,,0,,0,0
2021,35,,,,antagonist,poor_response,no,,,,,,,,,
2021,40,,,,,,,icsi,9,9,1,5,2,,2,1
2021,30,,donor,,,,,icsi,9,9,1,5,1,,1,
2021,30,,,surgical,,,,icsi,9,9,1,5,1,,0,0
2021,30,,,,,,,icsi,9,9,1,5,1,euploid,1,1
2021,30,frozen,,,,,,,,,,5,1,,,
2021,30,,,,,,,,9,9,1,,0,,,
"""


def scores(year=None):
    return {name: score(INDICATORS[name], each, year) for name, each in counting.tally(timezone.localdate()).items()}


def shares(found):
    return {name: (each.numerator, each.denominator) for name, each in found.items() if each.is_scored}


def test_every_indicator_of_the_two_reports_is_defined():
    assert len(THRESHOLDS) == 18
    assert THRESHOLDS.keys() <= INDICATORS.keys()


def test_a_small_history_gives_the_counts_worked_out_from_its_rows(import_file):
    assert import_file(HISTORY)["rejected"] == []
    found = scores()
    assert shares(found) == {
        "single_transfer": (5, 8),
        "multiple_pregnancy": (2, 5),
        "twin_birth": (1, 4),
        "icsi_normal_fertilisation": (11, 16),
        "ivf_normal_fertilisation": (7, 15),
        "ivf_failed_fertilisation": (1, 2),
        "implantation_cleavage": (0, 2),
        "implantation_blastocyst": (2, 3),
        "cancellation_before_opu": (1, 6),
        "moderate_severe_ohss_antagonist": (1, 3),
        "moderate_severe_ohss_agonist": (0, 1),
    }
    assert found["icsi_normal_fertilisation"].lacking == [("Insemination", 1)]
    assert "Grades for day 5 in the embryo grid" in found["blastocyst_development"].why_not
    assert "Blastocysts that survived warming" in found["blastocyst_cryosurvival"].why_not
    assert shares(scores(2020))["single_transfer"] == (1, 2)


def test_fertilisation_is_a_share_of_the_eggs_that_were_inseminated(import_file):
    columns = "age,insemination,oocytes,mature_oocytes,eggs_frozen,eggs_by_ivf,eggs_by_icsi,eggs_warmed,fertilised\n"
    counted = "30,icsi,14,12,6,,,,5\n30,,14,12,,,8,,6\n30,ivf,10,,4,,,,3\n30,,10,,,7,,,4\n"
    split, with_warmed_eggs = "30,icsi,14,12,,4,8,,9\n", "30,icsi,6,5,,,,4,5\n"
    assert import_file(columns + counted + split + with_warmed_eggs)["rejected"] == []
    found = shares(scores())
    assert (found["icsi_normal_fertilisation"], found["ivf_normal_fertilisation"]) == ((11, 14), (7, 13))


def test_development_is_counted_from_whole_dishes_and_sacs_come_before_heartbeats(db):
    cycle = make_cycle(oocytes=8, fertilised=5, start_date=days_ago(200))
    grades = ["4C1 8C1 4AA", "4C2 8C2 3BC", "2C2 6C2 EB", "1-cell 2C3 morula"]
    entries = [Entry(n, dict(zip((2, 3, 5), each.split(), strict=True))) for n, each in enumerate(grades, 1)]
    embryos = save_dish(cycle, entries, version=dish_version([]), by=None)
    transfer = record_transfer(cycle, [embryo.pk for embryo in embryos[:2]], on=days_ago(180), by=None)
    record_outcome(transfer.outcome, {"sacs": 2, "heartbeats": 1}, version=1, by=None)
    expected = {"cleavage": 3, "day2_4cell": 2, "day3_8cell": 2, "blastocyst_development": 3, "good_blastocyst": 1}
    assert shares(scores()).items() >= {(name, (count, 5)) for name, count in expected.items()}
    assert shares(scores())["implantation_blastocyst"] == (2, 2)


@pytest.mark.parametrize("are_own", [False, True])
def test_standard_fields_and_those_that_a_clinic_added_score_alike(import_file, are_own):
    biopsies = "biopsies" if are_own else "biopsied"
    names = ["oocytes_damaged", biopsies, "biopsies_with_dna", "blastocysts_warmed", "blastocysts_survived"]
    if are_own:  # as they were added before the names were standard
        kinds = dict.fromkeys(names, "number") | {"retrieval_complication": "yes_no"}
        OwnField.objects.bulk_create(OwnField(name=name, label=name, kind=kinds[name], known=4) for name in kinds)
    import_file(
        f"age,cycle_type,insemination,mature_oocytes,{','.join(names)},retrieval_complication\n"
        "30,fresh,icsi,10,1,4,3,,,no\n30,frozen,,,,,,2,1,\n"
    )
    assert shares(scores()) == {
        "icsi_damage": (1, 10),
        "successful_biopsy": (3, 4),
        "blastocyst_cryosurvival": (1, 2),
        "opu_complication": (0, 1),
    }


def test_an_early_failure_is_not_counted_before_a_success_could_be(import_file):
    import_file(f"age,start_date,transfer_day,embryos_transferred,heartbeats\n30,{days_ago(40)},5,1,0\n")
    assert shares(scores()) == {"single_transfer": (1, 1)}


def test_records_that_hold_only_one_answer_are_not_scored(import_file):
    import_file("age,oocytes,protocol,ohss,heartbeats\n" + "30,9,antagonist,,1\n" * 40 + "30,9,antagonist,yes,0\n")
    found = scores()
    assert "No cycle is marked as Cancelled" in found["cancellation_before_opu"].why_not
    assert "only where it occurred" in found["moderate_severe_ohss_antagonist"].why_not
    assert "only yes or no" in found["multiple_pregnancy"].why_not
    assert shares(found) == {}


def test_ohss_is_counted_by_protocol_as_spelled_and_judged_only_in_the_reference_group(
    import_file, signed_in, clinician
):
    rows = ["30,Antag,yes", "30,GnRH-ant,no", "30,antagonist,no", "30,Long,no", "30,PPOS,yes", "41,Antag,yes"]
    import_file("\n".join(["age,protocol,ohss", *rows, "30,Short,yes", "30,Short,no", "30,,no"]))
    found = scores()
    assert shares(found) == {"moderate_severe_ohss_antagonist": (1, 3), "moderate_severe_ohss_agonist": (0, 1)}
    client = signed_in(clinician)
    assert "1 of 1 outside the reference group" in client.get(reverse("indicators")).text
    page = client.get(reverse("indicator", args=["moderate_severe_ohss_antagonist"])).text
    assert "2 cycles without a Protocol that tells antagonist from agonist<" in page
    assert "1 cycle without a Protocol that tells antagonist from agonist, and with OHSS" in page


def test_the_interval_is_wilsons_for_one_answer_from_each_cycle():
    """Newcombe 1998, Statistics in Medicine 17:857, the example of 81 in 263."""
    found = Score(INDICATORS["single_transfer"], Counter({(1, 1): 81, (0, 1): 182}))
    assert found.interval == pytest.approx([0.2553, 0.3662], abs=1e-4)


def test_the_interval_covers_the_truth_when_a_cycles_oocytes_fare_alike():
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        oocytes = random.integers(2, 20, 80)
        fertilised = random.binomial(oocytes, random.beta(2.1, 0.9, 80))
        low, high = Score(
            INDICATORS["cleavage"], Counter(zip(fertilised.tolist(), oocytes.tolist(), strict=True))
        ).interval
        covered += low <= 0.7 <= high
    assert 0.91 <= covered / 400 <= 0.98


@pytest.mark.parametrize(
    ("twins", "pregnancies", "verdict"),
    [
        (75, 1000, "Meets the benchmark"),
        (130, 1000, "Competent"),
        (140, 1000, "Short of competence, within chance"),
        (200, 1000, "Short of competence"),
        (0, 29, "Too few to judge"),
    ],
)
def test_a_rate_is_judged_against_its_lines(twins, pregnancies, verdict):
    answers = Counter({(1, 1): twins, (0, 1): pregnancies - twins})
    assert Score(INDICATORS["multiple_pregnancy"], answers).verdict[0] == verdict


def test_a_trend_is_by_quarter_only_where_every_cycle_has_a_day(import_file):
    def labels():
        tallies = counting.tally(timezone.localdate())["single_transfer"]
        return [(each.label, each.rate) for each in trend(INDICATORS["single_transfer"], tallies)]

    import_file("cycle_id,age,start_date,embryos_transferred\nA,30,2021-03-31,1\nB,30,2021-04-01,2\nC,30,,2\n")
    assert labels() == [("2021 Q1", 1), ("2021 Q2", 0)]
    import_file("cycle_id,age,start_date,embryos_transferred\nD,30,2020,1\n")
    assert labels() == [("2020", 1), ("2021", 0.5)]


def test_a_large_clinics_page_says_when_it_is_behind_and_then_catches_up(
    signed_in, clinician, import_file, monkeypatch
):
    monkeypatch.setattr("apps.cycles.counting.FEW_CYCLES", 0)
    client, address = signed_in(clinician), reverse("indicator", args=["single_transfer"])

    def shown(**headers):
        page = client.get(address, headers=headers)
        return page.context["score"].denominator, "being brought up to date" in page.text

    import_file("cycle_id,age,embryos_transferred\nA,30,1\n")
    assert "being counted" in client.get(address).text
    assert shown(hx_request="true") == shown() == (1, False)
    import_file("cycle_id,age,embryos_transferred\nB,30,1\n")
    assert [shown(), shown(hx_request="true"), shown()] == [(1, True), (2, False), (2, False)]


def test_every_page_opens_empty_and_full(signed_in, administrator, import_file):
    client = signed_in(administrator)
    assert "no cycles to count" in client.get(reverse("indicators")).text
    for file in ("age\n", simulated_file(150)):
        import_file(file)
        for name in INDICATORS:
            assert INDICATORS[name].denominator[1:] in client.get(reverse("indicator", args=[name])).text
    assert client.get(reverse("indicators"), {"year": "x"}).context["year"] is None


def test_a_cancelled_cycle_with_0_oocytes_was_cancelled_before_retrieval(import_file):
    import_file("age,oocytes,cancelled\n30,9,\n30,0,poor_response\n30,,poor_response\n30,20,over_response\n")
    assert shares(scores())["cancellation_before_opu"] == (2, 4)


def test_a_corrected_date_of_birth_moves_her_out_of_the_reference_group(clinician):
    patient = make_patient(date_of_birth=days_ago(365 * 33))
    make_cycle(patient)
    assert [cycle.is_reference for cycle in gather(days_ago(0))] == [True]
    update_patient(patient, {"date_of_birth": days_ago(365 * 43)}, version=1, by=clinician)
    assert [cycle.is_reference for cycle in gather(days_ago(0))] == [False]

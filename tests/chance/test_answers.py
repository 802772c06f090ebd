"""What holds for every model: the published figures, and the demo's clinic once it is trained."""

import csv
import random
from functools import cache
from itertools import islice
from pathlib import Path

import pytest
from django.utils import timezone

from apps.chance.question import CHANCE
from apps.cycles.models import Cycle
from apps.demo.clinic import CYCLES
from apps.demo.simulation import SimulatedClinic
from apps.learning import serving
from apps.learning.models import ModelVersion
from benchmarks.chance_fitting import serving_model
from tests.building import rows_of

CASES = Path(__file__).with_name("cases.csv").read_text()


@cache
def demo_model():
    return serving_model(rows_of(islice(SimulatedClinic().cycles(timezone.localdate()), CYCLES)))


@pytest.fixture(params=["day one", "trained"])
def ask(request, predict, monkeypatch):
    if request.param == "trained":
        monkeypatch.setattr(serving, "active_version", lambda _: ModelVersion(pk=1, question=CHANCE.name))
        monkeypatch.setattr(serving, "load", lambda _: demo_model())
    return lambda file: predict("chance", file)


def figures(answer):
    names = ("pregnancy", "live_birth", "live_birth_per_retrieval")
    return [*(answer[name] for name in names), answer["national"]["live_birth"]]


def test_each_invented_case_gives_what_it_expects(ask):
    answers = {answer["cycle_id"]: answer for answer in ask(CASES)}
    assert list(answers) == [row["cycle_id"] for row in csv.DictReader(CASES.splitlines())]
    national = [answers[name]["national"]["live_birth"] for name in ("sart", "low-amh", "high-amh")]
    assert national == [pytest.approx(0.617, abs=0.001), pytest.approx(0.21, abs=0.01), pytest.approx(0.52, abs=0.01)]
    low, high = (answers[name]["live_birth_per_retrieval"] for name in ("low-amh", "high-amh"))
    assert low < 0.28 < 0.42 < high

    assert figures(answers["ovarian-failure"]) == [None] * 4
    assert answers["ovarian-failure"]["alerts"] == ["very_low_reserve"]
    assert answers["forty-five"]["national"]["live_birth"] < 0.05
    assert answers["forty-five"]["live_birth_per_retrieval"] < 0.08
    assert "egg age" in answers["leftover-egg-age"]["declined"].lower()


def test_no_model_gives_a_figure_for_a_very_low_reserve(ask):
    draw, signs = random.Random(0), ["0.09,,", "<0.1,,", "<0.01,8,7", ",0,", "2,0,", ",,26", "0.5,3,>25"]
    signs += [",2,20", ",1,24", "0.4,2,22"]
    rows = [f"{draw.randint(20, 49)},{draw.randint(0, 4)},{draw.choice(signs)}\n" for _ in range(60)]
    for answer in ask("age,previous_cycles,amh_ng_ml,afc,fsh_iu_l\n" + "".join(rows)):
        assert (figures(answer), answer["alerts"]) == ([None] * 4, ["very_low_reserve"])


def test_one_sign_of_a_failing_reserve_has_no_figure_until_there_is_an_amh(ask):
    *waiting, measured, normal_count = ask(
        "age,amh_ng_ml,afc,fsh_iu_l\n32,,2,\n32,,,22\n32,,4,20\n32,0.4,2,\n32,,12,22\n"
    )
    for answer in waiting:
        assert figures(answer) == [None] * 4
        assert "until her AMH is measured" in " ".join(answer["notes"])
    assert measured["live_birth_per_retrieval"] < normal_count["live_birth_per_retrieval"]


def test_a_high_fsh_beside_a_normal_amh_is_only_queried(ask):
    [answer] = ask("age,amh_ng_ml,fsh_iu_l\n33,3,30\n")
    assert answer["live_birth_per_retrieval"] > 0.4
    assert "mid-cycle" in " ".join(answer["notes"])


@pytest.mark.parametrize(
    ("cells", "said"),
    [(",4,17,0", "Measure it first"), ("0.12,,,0", "stops before eggs"), ("2,,,8", "8 earlier cycles")],
)
def test_a_poor_sign_that_the_figure_may_understate_is_named(ask, cells, said):
    poor, usual = ask(f"age,amh_ng_ml,afc,fsh_iu_l,previous_cycles\n32,{cells}\n32,2,12,6,0\n")
    assert said in " ".join(poor["notes"])
    assert usual["notes"] == []


def test_a_frozen_transfer_never_has_two_sources_chances_of_a_birth(ask):
    [answer] = ask("age,cycle_type,egg_source,egg_age\n45,frozen,donor,26\n")
    assert [answer["live_birth"], answer["live_birth_per_retrieval"]].count(None) == 1


def test_of_frozen_eggs_only_a_young_donors_have_a_figure_and_it_is_the_national_one(ask):
    rows = "34,egg_freezing,own,\n42,frozen_eggs,own,33\n42,frozen_eggs,donor,26\n"
    freezing, warmed, donated = ask("age,cycle_type,egg_source,egg_age\n" + rows)
    assert freezing["declined"] == warmed["declined"] == "These figures do not cover eggs that are frozen."
    assert donated["model"] == "CDC IVF Success Estimator"


def test_a_recipients_reserve_says_nothing_of_a_donors_eggs(ask):
    rows = ",,,male\n", "<0.01,0,60,male+diminished_reserve\n", "5,25,5,male\n"
    unknown, *known = ask(
        "age,egg_source,egg_age,amh_ng_ml,afc,fsh_iu_l,diagnoses\n" + "".join(f"44,donor,26,{row}" for row in rows)
    )
    assert [(figures(each), each["alerts"]) for each in known] == [(figures(unknown), [])] * 2


def test_from_35_each_year_lowers_her_chance_and_a_lower_amh_never_raises_it(ask):
    by_age = ask("age,amh_ng_ml\n" + "".join(f"{age},1\n" for age in range(35, 50)))
    by_amh = ask("age,amh_ng_ml\n" + "".join(f"38,{amh}\n" for amh in (4, 2, 1, 0.5, 0.2, 0.1)))
    for answers in (by_age, by_amh):
        chances = [answer["live_birth_per_retrieval"] for answer in answers]
        assert chances == sorted(chances, reverse=True)


@pytest.mark.parametrize("question", ["chance", "transfer"])
def test_a_contradictory_egg_age_is_left_out_of_training(import_file, train, question):
    import_file("age,egg_age,embryos_transferred,heartbeats\n43,,1,1\n43,43,1,0\n")
    Cycle.objects.filter(egg_age=None).update(egg_age=25)  # as the first release allowed
    report = train(question)
    assert (report["rows_used"], report["left_out"]) == (1, {"The egg age contradicts the cycle.": 1})

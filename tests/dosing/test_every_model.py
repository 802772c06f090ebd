"""What must hold on day one and with a clinic's model alike, asked through `predict`."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from tests.building import simulated_file
from tests.dosing.confounded import confounded_clinic
from tests.remembering import built_once

HEADER = "patient_id,start_date,age,amh_ng_ml,afc,weight_kg,starting_dose_iu,oocytes,ohss\n"
HISTORIES = {
    "day one": None,
    "the demo": lambda: simulated_file(700),
    "confounded": lambda: confounded_clinic(300).file,
}

pytestmark = pytest.mark.xdist_group("every dose model")


@pytest.fixture(params=HISTORIES)
@built_once
def is_trained(request, import_file, train):
    if history := HISTORIES[request.param]:
        import_file(history())
        assert train("dose", "--activate")["activated"]
    return bool(history)


@pytest.fixture
def last_of_each(is_trained, predict):
    """Asks for each woman's next dose, given her markers and her earlier cycles."""

    def ask(*women):
        lines, last = [], []
        for number, (markers, *cycles) in enumerate(women):
            lines += [f"{number},{year},{markers},{cycle}\n" for year, cycle in enumerate([*cycles, ",,"], 2018)]
            last.append(len(lines) - 1)
        answers = predict("dose", HEADER + "".join(lines))
        assert {answers[at]["model"].startswith("Clinic") for at in last} == {is_trained}
        return [answers[at] for at in last]

    return ask


def test_the_dose_is_safe_after_ohss_and_is_not_lowered_after_a_poor_response(is_trained, predict):
    answers = predict("dose", Path(__file__).with_name("invented-cases.csv").read_text())
    _, on_100, _, on_225, _, poor, slight = answers
    assert all(answer["curve"] and answer["model"].startswith("Clinic") == is_trained for answer in answers)
    assert on_100["suggested_iu"] == 100
    assert "may still be too much" in on_100["notes"][0]
    assert on_225["suggested_iu"] < 150
    assert "Use an antagonist protocol" in on_225["notes"][0]
    assert (on_225["alerts"], poor["alerts"]) == (["earlier_ohss"], ["earlier_poor_response"])
    assert (poor["suggested_iu"], poor["guideline"]["response"]) == (225, "low")
    assert "gave 2 oocytes on 225 IU. For a low responder, more is unlikely to help." in poor["earlier_cycles"]
    assert slight["suggested_iu"] < 150
    assert slight["notes"][0].startswith("Risk of OHSS")


def test_no_history_of_ohss_raises_a_dose_and_no_poor_response_is_called_normal(last_of_each):
    draw, women = random.Random(0), []
    for _ in range(300):
        amh = draw.choice(["<0.01", ">8", *(f"{draw.lognormvariate(0.7, 0.8):.2f}" for _ in range(8))])
        afc = draw.choice(["", ">20", *(draw.randint(0, 30) for _ in range(6))])
        markers = f"{draw.randint(20, 46)},{amh},{afc},{draw.randint(45, 110)}"
        cycle = f"{draw.choice(['', 100, 137.5, 150, 225, 300])},{draw.randint(1, 30)}"
        women += [[markers], [markers, f"{cycle},no"], [markers, f"{cycle},yes"], [markers, "225,2,"]]
    answers = last_of_each(*women)

    assert {answer["suggested_iu"] for answer in answers} <= set(np.arange(100, 301, 12.5))
    for first, calm, after_ohss, poor in zip(*(answers[kind::4] for kind in range(4)), strict=True):
        assert after_ohss["suggested_iu"] <= min(first["suggested_iu"], calm["suggested_iu"], 137.5)
        assert after_ohss["ohss_warning"]
        assert calm["earlier_cycles"].startswith("Her last stimulation")
        assert "normal response" not in json.dumps(poor)
        assert poor["suggested_iu"] >= 225 or poor["guideline"]["response"] == "high" or poor["finding"] == "capped"

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import nbinom
from sklearn.svm import SVR

from ivf.dose.at_trigger import TRIGGER_MODELS, CountRegression, SupportVectors, trigger_model_from_json
from ivf.dose.count_model import CountModel, dose_effect
from ivf.dose.counts import chances, fit_counts, spread
from ivf.dose.impact import impacts
from ivf.fitting.features import Features


def test_the_dose_effect_follows_the_trials_and_always_rises():
    assert dose_effect(np.array([100, 150, 200, 300])) == pytest.approx([0.65, 0.92, 1, 1.04], abs=0.01)
    assert (np.diff(dose_effect(np.arange(50, 600))) > 0).all()


@given(st.floats(0.5, 30), st.floats(2, 50))
def test_the_distribution_is_scipys_negative_binomial(mean, size):
    found, known = spread(np.array(mean), size), nbinom(size, size / (size + mean))
    assert (found.poor, found.excessive) == pytest.approx((known.cdf(3), known.sf(18)), abs=1e-9)
    assert (found.low, found.high) == pytest.approx(known.ppf([0.1, 0.9]), abs=1)
    assert list(chances(np.array(mean), size)) == pytest.approx(known.pmf(np.arange(121)), abs=1e-9)


def test_cancelled_cycles_count_as_the_low_and_high_responses_that_they_were():
    random = np.random.default_rng(0)
    x = random.normal(size=8000)
    oocytes = random.negative_binomial(6, 6 / (6 + np.exp(2.3 + 0.5 * x)))
    censored = np.select([oocytes <= 3, oocytes > 18], [-1, 1], 0)
    fitted = fit_counts(np.c_[x * 0 + 1, x], x * 0, oocytes * (censored == 0), censored, bounds=[(None, None)] * 2)
    assert [*fitted.coefficients, fitted.size] == pytest.approx([2.3, 0.5, 6], rel=0.06)


def women(age, amh, afc):
    unknown = dict.fromkeys(["starting_dose_iu", "previous_dose_iu", "previous_oocytes"], np.full(len(age), np.nan))
    return {"age": np.array(age), "amh_ng_ml": np.array(amh), "afc": np.array(afc), **unknown}


def test_the_reference_curve_is_its_three_regressions_scaled_and_widened():
    found = CountModel.published().predict(women([30, 40, 35, 35], [2.9, 0.9, np.nan, np.nan], [14, np.nan, 9, np.nan]))
    by_hand = [0.830 + 0.045 + 0.214 * np.log(3) + 0.569 * np.log(15), 2.264 - 0.055, 0.378 + 0.799 * np.log(10)]
    assert found["oocytes"][:3] == pytest.approx(0.85 * np.exp(by_hand))
    assert np.isnan(found["oocytes"][3])

    random = np.random.default_rng(0)
    clinics = 10 * random.lognormal(-0.02, 0.2, 400_000)
    variance = random.negative_binomial(8.7, 8.7 / (8.7 + clinics)).var()
    assert 10 + 100 / found["size"][0] == pytest.approx(variance, rel=0.01)


def test_a_clinics_model_keeps_the_references_slopes_where_its_own_cycles_say_nothing():
    random = np.random.default_rng(0)
    alike = women(np.full(100, 30.0), random.uniform(1.99, 2.01, 100), np.full(100, np.nan))
    model = CountModel.fit(alike, {"oocytes": random.poisson(8, 100).astype(float), "censored": np.zeros(100)})
    others = women([30, 42, 30], [2, 2, 0.3], [np.nan] * 3)
    own, published = (each.predict(others)["oocytes"] for each in (model, CountModel.published()))
    assert own[0] == pytest.approx(8, rel=0.07)
    assert own / own[0] == pytest.approx(published / published[0], rel=0.01)


def test_nmiv_of_a_linear_model_is_a_fifth_of_coefficient_times_mean():
    random = np.random.default_rng(0)
    inputs = {
        "age": random.uniform(25, 45, 200),
        "afc": random.uniform(2, 30, 200),
        "protocol": random.choice(["a", "b"], 200),
    }

    def linear(table):
        return {"oocytes": 20 - 0.3 * table["age"] + 0.5 * table["afc"] + 1.5 * (table["protocol"] == "b")}

    found = {
        each.name: each for each in impacts(linear, Features.of(inputs, inputs), inputs, linear(inputs)["oocytes"])
    }
    expected = {"age": 0.2 * -0.3 * inputs["age"].mean(), "afc": 0.2 * 0.5 * inputs["afc"].mean(), "protocol": 1.5}
    assert {name: each.miv for name, each in found.items()} == pytest.approx(expected)
    assert found["age"].nmiv == -1


@pytest.mark.parametrize("method", TRIGGER_MODELS.values(), ids=lambda method: method.name)
def test_each_trigger_model_screens_its_inputs_learns_and_answers_the_same_after_being_stored(method):
    random = np.random.default_rng(1)
    inputs = {"age": random.uniform(25, 45, 400), "trigger_e2_pg_ml": random.uniform(300, 5000, 400)}
    truth = inputs["trigger_e2_pg_ml"] / 200
    model = method.fit(inputs, {"oocytes": random.poisson(truth).astype(float)})
    assert model.features.names == ["trigger_e2_pg_ml"]
    stored = trigger_model_from_json(json.loads(json.dumps(model.to_json())))
    assert list(stored.predict(inputs)["oocytes"]) == list(model.predict(inputs)["oocytes"])
    assert np.abs(model.predict(inputs)["oocytes"] - truth).mean() < 1


def test_stored_support_vectors_give_scikit_learns_predictions():
    random = np.random.default_rng(0)
    matrix, oocytes = random.normal(size=(200, 3)), random.poisson(10, 200).astype(float)
    model = SupportVectors(Features(), parameters=SupportVectors(Features()).learn(matrix, oocytes))
    expected = SVR(C=2 * oocytes.std(), epsilon=1, gamma=0.1).fit(matrix, oocytes).predict(matrix)
    assert model.apply(matrix) == pytest.approx(expected, abs=0.01)


def test_the_partners_age_is_no_input_to_her_yield_however_well_it_goes_with_it():
    random = np.random.default_rng(0)
    age = random.uniform(25, 44, 300)
    inputs = {"age": age, "partner_age": age + random.normal(2, 2, 300)}
    model = CountRegression.fit(inputs, {"oocytes": random.poisson(30 - 0.6 * age)})
    assert list(model.features.names) == ["age"]

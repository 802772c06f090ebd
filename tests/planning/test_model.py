import json

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from ivf.record.as_of import complete
from ivf.transfer import fitting
from ivf.transfer.embryo_uterus import NAMES, EmbryoUterus, reference
from ivf.transfer.register import fit_reference, register_rows
from ivf.transfer.table import chosen_table
from ivf.validation.interface import take
from ivf.validation.metrics import calibration_error
from tests.building import rows_of
from tests.planning.fitted import fit_on, transfer_sample, transfers

YOUNG = {"age": 31, "transfer_day": 5, "embryos_transferred": 2}


def predicted(name, model=None, **row):
    return (model or reference()).predict(chosen_table(complete([row])))[name][0]


def test_the_shipped_reference_is_what_the_command_fits(command):
    refitted = EmbryoUterus.from_json(json.loads(command("fit_reference")))
    assert refitted.coefficients == pytest.approx(reference().coefficients, abs=1e-3)
    assert refitted.covariance == pytest.approx(reference().covariance, abs=1e-3)


def test_the_likelihoods_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    present = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1]], bool)
    likelihood = fitting.embryo_uterus(
        random.normal(size=(3, 2)), random.normal(size=(3, 3, 2)), present, present * 0.02
    )
    at = random.normal(size=4)
    numerical = approx_fprime(at, lambda coefficients: likelihood(coefficients)[0].ravel())
    assert likelihood(at)[1].reshape(-1, 4) == pytest.approx(numerical, abs=1e-6)


@pytest.mark.parametrize(("frozen", "twins"), [(2, 0.49), (0, 0.33)])
def test_the_reference_gives_the_uk_twin_rates_for_two_blastocysts_under_35(frozen, twins):
    assert predicted("twins_per_pregnancy", **YOUNG, embryos_frozen=frozen) == pytest.approx(twins, abs=0.04)


def test_twin_risk_follows_the_eggs_age_and_not_the_womans():
    older = YOUNG | {"age": 43}
    young_risk = predicted("twins_per_pregnancy", **YOUNG)
    assert predicted("twins_per_pregnancy", **older, egg_source="donor") == pytest.approx(young_risk, abs=0.03)
    assert predicted("twins_per_pregnancy", **older) < young_risk / 2


def test_twins_are_calibrated_on_real_double_transfers_that_neither_model_saw():
    rows = [row for row in register_rows() if row["embryos_transferred"]]
    rows = [rows[position] | {"patient_id": position} for position in np.random.default_rng(0).permutation(len(rows))]
    is_test = [place >= 5828 and row["embryos_transferred"] == 2 for place, row in enumerate(rows)]
    prior = fit_reference([row for row, held_out in zip(rows, is_test, strict=True) if not held_out])
    sample = transfer_sample(complete(rows))
    model = prior.updated(take(sample.inputs, slice(5828)), take(sample.observed, slice(5828)))

    chances, observed = model.predict(take(sample.inputs, is_test)), take(sample.observed, is_test)
    assert calibration_error(observed["twins"], chances["twins"]) <= 0.025
    under_limit = chances["twins_per_pregnancy"] <= 0.15
    assert np.nanmean(observed["twins_per_pregnancy"][under_limit]) <= 0.15


def test_a_clinic_far_from_the_uk_is_learnt():
    far = {"receptive": -0.3, "viable": 1.8}
    doubles = [cycle for cycle in transfers(4000, seed=1, **far) if cycle.cells["embryos_transferred"] == 2]
    truth = sum(cycle.twins for cycle in doubles) / sum(cycle.pregnancy for cycle in doubles)
    table = chosen_table(rows_of(doubles))

    def stated(model):
        chances = model.predict(table)
        return chances["twins"].sum() / chances["pregnancy"].sum()

    gap = abs(stated(reference()) - truth)
    assert gap > 0.15
    # The prior holds it back a little, and the clinic's few hundred twin pregnancies leave an error of about 0.03.
    assert stated(fit_on(transfers(4000, **far))) == pytest.approx(truth, abs=gap / 3)


def test_a_clinic_learns_what_it_records_and_keeps_the_reference_for_the_rest():
    cycles = transfers(4000)
    for cycle in cycles:
        del cycle.cells["live_births"]
    model = fit_on(cycles)
    thin, thick = (predicted("pregnancy", model, **YOUNG, endometrium_mm=mm) for mm in (5.5, 11))
    assert thin < 0.9 * thick
    births = [name.startswith("birth") for name in NAMES]
    assert model.coefficients[births] == pytest.approx(reference().coefficients[births])


def test_a_stored_model_gives_the_same_answers():
    model = fit_on(transfers(300))
    stored = EmbryoUterus.from_json(json.loads(json.dumps(model.to_json())))
    assert predicted("twins", stored, **YOUNG) == predicted("twins", model, **YOUNG)


def test_a_large_clinic_learns_its_own_fall_over_41_and_a_small_one_is_no_less_sure_than_the_reference():
    everyone = transfers(20_000)
    older = [cycle for cycle in everyone if cycle.cells["age"] >= 43 and cycle.cells["egg_source"] == "own"]
    truth, table = np.mean([cycle.pregnancy for cycle in older]), chosen_table(rows_of(older))
    gap = reference().predict(table)["pregnancy"].mean() - truth
    assert gap > 0.03
    assert fit_on(older + everyone[:2000]).predict(table)["pregnancy"].mean() == pytest.approx(truth, abs=gap / 3)
    assert (fit_on(transfers(300)).covariance.diagonal() <= reference().covariance.diagonal() + 1e-12).all()

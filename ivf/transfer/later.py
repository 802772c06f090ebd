"""The embryos that are not transferred now: their order, and "one now, one later"."""

from collections.abc import Sequence

import numpy as np

from ivf.transfer.candidates import Case
from ivf.transfer.embryo_uterus import reference
from ivf.transfer.planner import preference
from ivf.transfer.repaired import TransferModel
from ivf.transfer.table import planning_table
from ivf.transfer.terms import OF_A_HEARTBEAT
from ivf.validation.interface import Array

# Between the Vienna consensus's competence (90%) and benchmark (99%) values for blastocysts.
SURVIVES_WARMING = 0.95


def order_when_frozen(model: TransferModel, case: Case, failures: int) -> tuple[list[int], TransferModel]:
    """The best first, and the model that rated them, which is the reference if this one has seen too few like them."""
    thawed = planning_table([after_failures(case, failures)])
    if model.unseen(thawed)[0]:
        model = reference()
    return preference(case.embryos, model.merit(thawed)), model


def frozen_order(model: TransferModel, case: Case, failures: int) -> tuple[list[int], Array, Array]:
    """These embryos as single frozen transfers, after `failures` more, and each only if all before it have failed.

    Gives their order, and for each in that order the draws of its chances of pregnancy and of twins.
    """
    treatment, embryos, _ = case
    order, model = order_when_frozen(model, case, failures)
    steps = [after_failures(Case(treatment, [embryos[at]]), failed) for failed, at in enumerate(order, failures)]
    chances = model.rating(planning_table(steps), OF_A_HEARTBEAT).outcomes_of(np.arange(len(steps))[:, None])
    return order, chances.pregnancy.T, chances.twins.T


def one_then_another(now: Sequence[Array], later: Sequence[Array]) -> Array:
    """Draws of pregnancy and of twins from one transfer and, if that fails, a second. Each argument holds both."""
    reached = (1 - now[0]) * SURVIVES_WARMING
    return np.stack([first + reached * second for first, second in zip(now, later, strict=True)])


def after_failures(case: Case, failures: int) -> Case:
    treatment, past = case.treatment, case.treatment.past
    is_frozen, stated = treatment.cycle_type == "frozen", treatment.work_up.previous_cycles
    if stated is None:
        stated = 1 if is_frozen else 0
    attempts = max(stated, past.earlier_transfers)
    attempts += failures if is_frozen else max(failures, 1)  # a freeze-all is a cycle too
    later = treatment._replace(
        cycle_type="frozen",
        work_up=treatment.work_up._replace(previous_cycles=attempts),
        transfer=treatment.transfer._replace(endometrium_mm=None, endometrium_pattern=None),  # to be measured again
        past=past._replace(failed_transfers=past.failed_transfers + failures),
    )
    return Case(later, case.embryos)

from collections.abc import Sequence

from apps.clinic.models import Policy
from apps.dosing.predicting import answer_all
from apps.dosing.report_page import REPORT_PAGE
from apps.learning.registry import Answerer, Question, register
from ivf.dose.count_model import INPUTS
from ivf.dose.learner import DoseLearner
from ivf.dose.models import YieldModels, reference_models
from ivf.dose.outcomes import observe
from ivf.dose.table import for_a_dose, tabulate
from ivf.record.catalogue import Moment
from ivf.record.treatment import Treatment
from ivf.validation.interface import Table

# Without her ID and the start, her earlier cycles could not count.
READS = frozenset({"patient_id", "start_date", "cycle_type", "egg_source", "previous_cycles", *INPUTS})


def tabulate_with_own_fields(treatments: Sequence[Treatment]) -> Table:
    return tabulate(treatments, Policy.current().catalogue)


DOSE = register(
    Question(
        name="dose",
        title="Starting dose",
        moment=Moment.TRIGGER,  # for the model at trigger: the one before stimulation reads only its own inputs
        rows_are="stimulations",
        reference_name="Reference yield curve and ESHRE 2025 guideline",
        gather=lambda treatments: [for_a_dose(treatment) for treatment in treatments],
        observe=observe,
        answerers={"dose": Answerer(answer_all, READS, guards_her_safety=True)},
        report_page=REPORT_PAGE,
        learner=DoseLearner(tabulate=tabulate_with_own_fields, methods=(YieldModels,), reference=reference_models),
    )
)

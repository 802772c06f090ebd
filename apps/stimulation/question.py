from apps.learning.registry import Answerer, Question, register
from apps.stimulation.predicting import answer_file
from apps.stimulation.report_page import REPORT_PAGE
from ivf.record.catalogue import Moment
from ivf.stimulation.learner import StimulationLearner
from ivf.stimulation.model import FollicleModel
from ivf.stimulation.table import observe, tabulate, with_trigger_dates

READS = frozenset({"follicles_left", "follicles_right", "leading_only", "e2_pg_ml"})


STIMULATION = register(
    Question(
        name="stimulation",
        title="Mature eggs at trigger",
        moment=Moment.TRIGGER,
        rows_are="retrievals",
        reference_name="Published growth and yield by follicle size",
        observe=observe,
        gather=with_trigger_dates,
        answerers={"stimulation": Answerer(answer_file, READS, reads_visits=True)},
        report_page=REPORT_PAGE,
        learner=StimulationLearner(tabulate=tabulate, methods=(FollicleModel,), reference=FollicleModel),
    )
)

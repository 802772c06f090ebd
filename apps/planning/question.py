from apps.learning.chance_tables import chance_tables
from apps.learning.registry import Answerer, Question, ReportPage, register
from apps.planning.predicting import answer_plans, answer_transfers
from ivf.papers.transfer import TransferBesidePapers
from ivf.record import alerts
from ivf.record.catalogue import Moment
from ivf.transfer.endpoints import observe
from ivf.transfer.inputs import training_table
from ivf.transfer.table import READS

TRANSFER = register(
    Question(
        name="transfer",
        title="One embryo or two",
        moment=Moment.TRANSFER,
        rows_are="transfers",
        reference_name="UK reference model",
        observe=observe,
        answerers={
            "transfer": Answerer(answer_transfers, READS | {"embryos_frozen"}),
            "plan": Answerer(answer_plans, READS | alerts.READS, lists_available_embryos=True, guards_her_safety=True),
        },
        report_page=ReportPage("planning/_report.html", chance_tables),
        learner=TransferBesidePapers(tabulate=training_table),
    )
)

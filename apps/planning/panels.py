"""The decision that stands, on the cycle's, the plan's, the warming's and the transfer's pages."""

from django.template.loader import render_to_string

from apps.clinic.access import Request
from apps.cycles.models import Cycle
from apps.embryos.models import Transfer
from apps.embryos.reading import transferred_by
from apps.learning.advisers import Result
from apps.learning.decisions import latest_decision
from apps.learning.models import Decision
from apps.learning.staleness import changes_since
from apps.patients.panels import panel
from apps.planning.advice import PLAN
from apps.planning.results import PlanInputs, TransferPlan


@panel("decision", "cycles/cycle.html", "embryos/warming.html", "embryos/transfer.html")
def decision_panel(request: Request, cycle: Cycle) -> str:
    return decision_notice(cycle, latest_decision(PLAN, cycle))


def decision_notice(
    cycle: Cycle, decision: Decision | None, now: Result[PlanInputs, TransferPlan] | None = None
) -> str:
    if decision is None:
        return ""
    transfer = Transfer.of(cycle)
    departs = transfer and decision.choice != sorted(embryo.pk for embryo in transferred_by(transfer))
    context = {
        "decision": decision,
        "was_departed_from": departs,
        "changes": changes_since(decision.advice, decision, now=now),
    }
    return render_to_string("planning/_decision.html", context)

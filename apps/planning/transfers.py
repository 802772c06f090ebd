"""Questions a transfer that is unsafe or was not decided on, and keeps what was expected of it."""

from collections.abc import Sequence
from datetime import date

from apps.clinic.models import Policy
from apps.cycles.models import Cycle
from apps.embryos.models import Embryo, Transfer
from apps.learning.advice import treatments_around
from apps.learning.decisions import latest_decision
from apps.learning.models import Advice, Decision
from apps.learning.staleness import changes_since
from apps.planning.advice import PLAN
from apps.planning.models import Expectation
from apps.planning.question import TRANSFER
from ivf.errors import Refused
from ivf.record.alerts import alerts
from ivf.record.catalogue import OUTCOME_FIELDS
from ivf.record.transfers import is_a_reason
from ivf.transfer.safety import against_transfer


def compare_with_decision(cycle: Cycle, embryos: Sequence[Embryo]) -> str | None:
    decision = latest_decision(TRANSFER, cycle)
    if decision is None:
        return "No clinician has recorded a decision to transfer more than one embryo." if len(embryos) > 1 else None
    if _departs(decision, embryos):
        return f"This is not what the clinician decided: {decision.summary}."
    changes = " ".join(map(str, changes_since(decision.advice, decision)))
    return f"The plan has changed since the clinician decided. {changes}" if changes else None


def require_a_reason(transfer: Transfer, embryos: Sequence[Embryo]) -> None:
    """A clinician who decided on these embryos in the face of the same alerts has given one already."""
    cycle = transfer.cycle
    treatment = treatments_around(cycle)[cycle.pk].with_values(dict.fromkeys(OUTCOME_FIELDS))  # as on the day
    against = against_transfer(
        treatment, alerts(treatment, Policy.current().thresholds, transfer.date or date.max), len(embryos)
    )
    decision = latest_decision(TRANSFER, cycle)
    if decision and is_a_reason(decision.reason) and not _departs(decision, embryos):
        against = [alert for alert in against if alert.code not in PLAN.read(decision.advice).answer.alerts]
    if against and not is_a_reason(transfer.reason):
        raise Refused(
            f"This goes against an alert: {'; '.join(map(str, against))}. Say in a few words why it went ahead.",
            "reason",
        )
    if _departs(decision, embryos) and not is_a_reason(transfer.reason):
        raise Refused("This is not what the clinician decided. Say in a few words why it differs.", "reason")


def keep_expectation(transfer: Transfer, embryos: Sequence[Embryo]) -> None:
    if advice := Advice.objects.filter(question=TRANSFER.name, cycle=transfer.cycle).last():
        plan, placed = PLAN.read(advice).answer, [embryo.pk for embryo in embryos]
        option, decision = plan.option_for(placed), latest_decision(TRANSFER, transfer.cycle)
        Expectation.objects.filter(transfer=transfer).delete()  # its embryos have been corrected
        Expectation.objects.create(
            transfer=transfer,
            advice=advice,
            followed=plan.recommended.is_of(placed) and not _departs(decision, embryos),
            pregnancy=option.pregnancy.value if option else None,
            twins_per_pregnancy=option.twins_per_pregnancy.value if option else None,
        )


def _departs(decision: Decision | None, embryos: Sequence[Embryo]) -> bool:
    return decision is not None and decision.choice != sorted(embryo.pk for embryo in embryos)

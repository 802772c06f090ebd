from collections.abc import Sequence

from apps.clinic.models import User
from apps.learning.decisions import latest_decision, record_decision
from apps.learning.models import Advice, Decision
from apps.planning.advice import PLAN, advise
from apps.planning.question import TRANSFER
from ivf.errors import Refused
from ivf.record.transfers import is_a_reason
from ivf.transfer.explanations import HEADLINES
from ivf.transfer.safety import Hold
from ivfclinic.plumbing.turns import clinical_write


@clinical_write()
def decide(
    current: Advice, *, seen: int, embryo_pks: Sequence[int], reason: str, by: User | None, replacing: int | None = None
) -> Decision:
    """Record which embryos to transfer, if any. `seen` and `replacing` are the advice and decision that were shown."""
    if seen != current.pk:
        raise Refused(
            "The embryos, the model or the policy changed after you opened the plan. Read the new plan first."
        )
    if (standing := latest_decision(TRANSFER, current.cycle)) and standing.pk != replacing:
        raise Refused(f"{standing.by} recorded a decision after you opened the plan. Read it first: it is above.")
    plan = PLAN.read(current).answer
    if len(set(embryo_pks)) > 2 or not set(embryo_pks) <= set(plan.eligible):
        raise Refused("Choose one or two of the embryos in the plan.", "embryos")
    if embryo_pks and not plan.option_for(embryo_pks):
        current = advise(current.cycle, by=by, chosen=embryo_pks)  # the same plan, with this pair's figures
        plan = PLAN.read(current).answer
    chosen = plan.option_for(embryo_pks)
    if chosen and plan.against and not is_a_reason(reason):
        raise Refused("An alert speaks against a transfer now, so give a reason for going ahead.", "reason")
    if len(embryo_pks) > 1 and current.cycle.patient.twins_unsafe and not is_a_reason(reason):
        raise Refused("Twins are medically unsafe for her, so give a reason, in a few words, for two.", "reason")
    return record_decision(
        current,
        choice=sorted(set(embryo_pks)),
        summary=f"Transfer {chosen.name}" if chosen else HEADLINES[plan.hold or Hold.NO_TRANSFER],
        followed=plan.recommended.is_of(embryo_pks) if chosen else bool(plan.against),
        reason=reason,
        by=by,
    )

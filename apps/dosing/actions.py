from apps.clinic.models import User
from apps.cycles.actions import save_cycle
from apps.dosing.advice import STARTING_DOSE, stimulation_is_over
from apps.learning.decisions import record_decision
from apps.learning.models import Advice, Decision
from ivf.errors import Refused
from ivf.record.values import plain
from ivfclinic.plumbing.turns import clinical_write


@clinical_write()
def prescribe(
    current: Advice,
    *,
    seen: int,
    dose_iu: float | None = None,
    dose_ug: float | None = None,
    reason: str,
    version: int,
    by: User | None,
) -> Decision:
    """Record the dose on the cycle, and as a decision beside the suggested one. `seen` is the advice that was shown."""
    if seen != current.pk:
        raise Refused(
            "Her results, the model or the policy changed after you opened the page. Read the new advice first."
        )
    if stimulation_is_over(current.cycle):
        raise Refused("This stimulation is over. To correct its dose, change the cycle's record.")
    shown = STARTING_DOSE.read(current)
    protocol = {"protocol": shown.inputs.protocol} if shown.inputs.protocol else {}
    if dose_iu and not dose_ug:
        summary, followed = f"{plain(dose_iu)} IU a day", dose_iu == shown.answer.suggested_iu
    elif dose_ug and not dose_iu:
        summary = f"{plain(dose_ug)} µg of follitropin delta a day"
        followed = dose_ug == shown.answer.follitropin_delta.ug
    else:
        raise Refused("Give the dose in IU or in µg, and leave the other blank.", "starting_dose_iu")
    doses = {"starting_dose_iu": dose_iu, "starting_dose_ug": dose_ug}
    save_cycle(current.cycle, doses | protocol, version=version, by=by)
    choice = dose_iu or {"ug": dose_ug}
    return record_decision(current, choice=choice, summary=summary, followed=followed, reason=reason, by=by)

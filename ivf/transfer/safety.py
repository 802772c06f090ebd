"""Is a transfer safe now? This comes before one or two, and is the same whichever model answers."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ivf.record.alert_kinds import Alert, Code
from ivf.record.catalogue import WITH_DISH
from ivf.record.treatment import Treatment

# A carrier was not stimulated, so these are no reason to put off a transfer to her.
OF_THE_STIMULATED = {Code.OHSS, Code.OHSS_RISK, Code.HIGH_PROGESTERONE}
HOLDS = {
    Code.PREGNANT: "If that pregnancy has ended, record its outcome first.",
    Code.OHSS: "A pregnancy would prolong and worsen it.",
    Code.OHSS_RISK: "A pregnancy now could bring on OHSS, or worsen it.",
}
CAUTIONS = {
    Code.HIGH_PROGESTERONE: "Consider freezing all: it lowers the chance of a fresh transfer, and not of a frozen one.",
    Code.THIN_ENDOMETRIUM: "Consider putting the transfer off. The figures allow for it down to about 5 mm.",
    Code.HYDROSALPINX: "Consider treating it first. The figures do not allow for it, and are likely to be too high.",
    Code.CAVITY: "Consider treating it first. The figures do not allow for it, and may be too high.",
}


class Hold(StrEnum):
    FREEZE_ALL = "freeze_all"
    NO_TRANSFER = "no_transfer"


class Review(NamedTuple):
    """Any of `holds` means no transfer now. `cautions` are for the doctor to weigh."""

    hold: Hold | None
    holds: Sequence[Alert]
    cautions: Sequence[Alert]
    unchecked: tuple[str, ...]  # the fields that could have raised one, and are not recorded

    @property
    def against(self) -> list[Alert]:
        return [*self.holds, *self.cautions]


def review(treatment: Treatment, alerts: Sequence[Alert]) -> Review:
    for_a_carrier = bool(treatment.work_up.gestational_carrier)
    bearing = [alert for alert in alerts if not (for_a_carrier and alert.code in OF_THE_STIMULATED)]
    holds = [alert for alert in bearing if alert.code in HOLDS]
    cautions = [alert for alert in bearing if alert.code in CAUTIONS]

    needed = ["endometrium_mm"]
    if treatment.is_stimulated and not for_a_carrier:
        needed = ["oocytes", "trigger_e2_pg_ml", "trigger_progesterone_ng_ml", *needed]
    unchecked = tuple(name for name in needed if not treatment.has(name))

    hold = Hold.FREEZE_ALL if treatment.cycle_type in WITH_DISH else Hold.NO_TRANSFER
    return Review(hold if holds else None, holds, cautions, unchecked)


def against_transfer(treatment: Treatment, alerts: Sequence[Alert], embryos: int) -> list[Alert]:
    """The alerts that a transfer of this many embryos goes against."""
    of_twins = [alert for alert in alerts if alert.code is Code.TWINS_UNSAFE and embryos > 1]
    return [*review(treatment, alerts).against, *of_twins]


def explained(alert: Alert) -> str:
    return f"{alert}. {(HOLDS | CAUTIONS)[alert.code]}"

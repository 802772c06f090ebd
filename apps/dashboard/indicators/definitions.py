"""One function for each indicator.

Each gives a cycle's numerator and denominator, or the name of the field that the cycle lacks, or `None` if the
indicator is not about such a cycle.
"""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from apps.dashboard.indicators.facts import Facts
from ivf.record.protocols import ProtocolKind, protocol_kind


@dataclass(frozen=True)
class Outside:
    """The answer of a cycle outside the reference group. It is shown, and not judged against the group's lines."""

    part: int
    whole: int


Counted = tuple[int, int] | Outside | str | None
Count = Callable[[Facts], Counted]

TRANSFERS, VIENNA, MARIBOR = "Transfers and twins", "Laboratory (Vienna)", "Clinical (Maribor)"
NO_PROTOCOL = "a Protocol that tells antagonist from agonist"
NO_PROTOCOL_WITH_OHSS = f"{NO_PROTOCOL}, and with OHSS"


class Indicator(NamedTuple):
    name: str
    group: str
    title: str
    numerator: str
    denominator: str
    answer: Count
    higher_is_better: bool = True
    competence: float | None = None
    benchmark: float | None = None
    # Where a record of only one answer shows that the other is never entered: that answer, and what to say.
    needs_both: tuple[int, str] | None = None


with Path(__file__).with_name("thresholds.csv").open() as file:
    THRESHOLDS = {line["indicator"]: line for line in csv.DictReader(file)}

INDICATORS: dict[str, Indicator] = {}


def indicator(
    group: str, title: str, numerator: str, denominator: str, needs_both: tuple[int, str] | None = None
) -> Callable[[Count], Count]:
    def register(count: Count) -> Count:
        defined = Indicator(count.__name__, group, title, numerator, denominator, count, needs_both=needs_both)
        if line := THRESHOLDS.get(defined.name):
            competence, benchmark = (
                float(pct) / 100 if pct else None for pct in (line["competence_pct"], line["benchmark_pct"])
            )
            defined = defined._replace(
                higher_is_better=line["better"] == "higher", competence=competence, benchmark=benchmark
            )
        INDICATORS[defined.name] = defined
        return count

    return register


def _no_twins(field: str) -> tuple[int, str]:
    return 0, f"No twins are on record, so {field} may say only yes or no, and not how many."


@indicator(TRANSFERS, "Single transfers", "transfers of one embryo", "transfers")
def single_transfer(cycle: Facts) -> Counted:
    if not cycle.transfer:
        return None
    return (cycle.transfer.embryos == 1, 1) if cycle.transfer.embryos else "Embryos transferred"


@indicator(
    TRANSFERS,
    "Twin pregnancies (Maribor)",
    "pregnancies with two or more heartbeats",
    "pregnancies",
    _no_twins("Heartbeats"),
)
def multiple_pregnancy(cycle: Facts) -> Counted:
    if not (cycle.transfer and cycle.timing.scan_is_due) or cycle.transfer.heartbeats == 0:
        return None
    return "Heartbeats" if cycle.transfer.heartbeats is None else (cycle.transfer.heartbeats > 1, 1)


@indicator(TRANSFERS, "Twin births", "births of two or more babies", "births", _no_twins("Live births"))
def twin_birth(cycle: Facts) -> Counted:
    if not (cycle.transfer and cycle.timing.birth_is_due) or cycle.transfer.live_births == 0:
        return None
    if cycle.transfer.live_births is None:
        return None if cycle.transfer.heartbeats == 0 else "Live births"
    return cycle.transfer.live_births > 1, 1


@indicator(VIENNA, "ICSI damage", "oocytes damaged", "oocytes injected")
def icsi_damage(cycle: Facts) -> Counted:
    return _of_the_inseminated(cycle, "icsi", cycle.laboratory.oocytes_damaged, "Oocytes damaged at ICSI")


@indicator(VIENNA, "ICSI normal fertilisation", "oocytes with two pronuclei", "oocytes injected")
def icsi_normal_fertilisation(cycle: Facts) -> Counted:
    return _of_the_inseminated(cycle, "icsi", cycle.laboratory.fertilised, "Fertilised (2PN)")


@indicator(VIENNA, "IVF normal fertilisation", "oocytes with two pronuclei", "oocytes inseminated by IVF")
def ivf_normal_fertilisation(cycle: Facts) -> Counted:
    return _of_the_inseminated(cycle, "ivf", cycle.laboratory.fertilised, "Fertilised (2PN)")


@indicator(VIENNA, "IVF failed fertilisation", "cycles with no oocyte fertilised", "IVF cycles with oocytes")
def ivf_failed_fertilisation(cycle: Facts) -> Counted:
    if not _may_have_had(cycle, "ivf"):
        return None
    if not cycle.laboratory.insemination:
        return "Insemination"
    return "Fertilised (2PN)" if cycle.laboratory.fertilised is None else (cycle.laboratory.fertilised == 0, 1)


@indicator(VIENNA, "Cleavage", "embryos that have cleaved on day 2", "fertilised oocytes")
def cleavage(cycle: Facts) -> Counted:
    return _developed(cycle, 2, "cleaved")


@indicator(VIENNA, "Four cells on day 2", "4-cell embryos on day 2", "fertilised oocytes")
def day2_4cell(cycle: Facts) -> Counted:
    return _developed(cycle, 2, "4-cell")


@indicator(VIENNA, "Eight cells on day 3", "8-cell embryos on day 3", "fertilised oocytes")
def day3_8cell(cycle: Facts) -> Counted:
    return _developed(cycle, 3, "8-cell")


@indicator(VIENNA, "Blastocyst development", "blastocysts on day 5", "fertilised oocytes")
def blastocyst_development(cycle: Facts) -> Counted:
    return _developed(cycle, 5, "blastocyst")


@indicator(VIENNA, "Good blastocysts", "blastocysts of BB or better on day 5", "fertilised oocytes")
def good_blastocyst(cycle: Facts) -> Counted:
    return _developed(cycle, 5, "good blastocyst")


@indicator(VIENNA, "Successful biopsy", "biopsies with DNA detected", "biopsies")
def successful_biopsy(cycle: Facts) -> Counted:
    counts = cycle.laboratory
    return _share(counts.biopsies_with_dna, "Biopsies with a result", counts.biopsied, "") if counts.biopsied else None


@indicator(VIENNA, "Blastocyst cryosurvival", "blastocysts that survived", "blastocysts warmed")
def blastocyst_cryosurvival(cycle: Facts) -> Counted:
    if cycle.is_stimulation:
        return None
    survived, warmed = cycle.laboratory.blastocysts_survived, cycle.laboratory.blastocysts_warmed
    return _share(survived, "Blastocysts that survived warming", warmed, "Blastocysts warmed")


@indicator(VIENNA, "Implantation, day 2 or 3", "sacs, or else heartbeats", "embryos transferred on day 2 or 3")
def implantation_cleavage(cycle: Facts) -> Counted:
    return _implanted(cycle, range(2, 4))


@indicator(VIENNA, "Implantation, blastocysts", "sacs, or else heartbeats", "embryos transferred on day 5 or later")
def implantation_blastocyst(cycle: Facts) -> Counted:
    return _implanted(cycle, range(5, 8))


@indicator(
    MARIBOR,
    "Cancellation before retrieval",
    "cycles cancelled before retrieval",
    "stimulations started",
    needs_both=(0, "No cycle is marked as Cancelled, so the records may hold only those that went ahead."),
)
def cancellation_before_opu(cycle: Facts) -> Counted:
    if not (cycle.is_stimulation and cycle.timing.retrieval_is_due):
        return None
    if cycle.cancelled or cycle.transfer or cycle.no_transfer or cycle.dish or cycle.laboratory.oocytes is not None:
        return _by_group(cycle, bool(cycle.cancelled) and not cycle.laboratory.oocytes)
    return "Oocytes or Cancelled"


ONLY_CASES = 1, "Moderate or severe OHSS is recorded only where it occurred. Record No for the other cycles."


@indicator(MARIBOR, "OHSS, antagonist", "cycles with moderate or severe OHSS", "antagonist stimulations", ONLY_CASES)
def moderate_severe_ohss_antagonist(cycle: Facts) -> Counted:
    return _ohss(cycle, ProtocolKind.ANTAGONIST)


@indicator(MARIBOR, "OHSS, agonist", "cycles with moderate or severe OHSS", "agonist stimulations", ONLY_CASES)
def moderate_severe_ohss_agonist(cycle: Facts) -> Counted:
    return _ohss(cycle, ProtocolKind.AGONIST)


@indicator(
    MARIBOR,
    "Complications of retrieval",
    "retrievals with a complication",
    "retrievals",
    needs_both=(
        1,
        "A complication of the retrieval is recorded only where there was one. Record No for the other cycles.",
    ),
)
def opu_complication(cycle: Facts) -> Counted:
    if not cycle.is_stimulation or (cycle.cancelled and not cycle.laboratory.oocytes):
        return None
    happened = cycle.laboratory.retrieval_complication
    return "Complication of the retrieval" if happened is None else (happened > 0, 1)


def _may_have_had(cycle: Facts, insemination: str) -> bool:
    """That method alone, on fresh eggs alone: otherwise nobody can say which eggs gave the fertilised ones."""
    counts = cycle.laboratory
    if cycle.only_freezes_eggs or counts.eggs_warmed or (counts.eggs_by_ivf and counts.eggs_by_icsi):
        return False
    had_oocytes = counts.oocytes or (counts.oocytes is None and not cycle.cancelled)
    return bool(cycle.is_reference and had_oocytes and counts.insemination in ("", insemination))


def _of_the_inseminated(cycle: Facts, insemination: str, part: int | None, part_name: str) -> Counted:
    """Where they were not counted, they are taken to be all that could be, less those that were frozen."""
    counts = cycle.laboratory
    if not _may_have_had(cycle, insemination):
        return None
    if not counts.insemination:
        return "Insemination"
    if insemination == "icsi":
        used, fit, name = counts.eggs_by_icsi, counts.mature_oocytes, "Mature oocytes"
    else:
        used, fit, name = counts.eggs_by_ivf, counts.oocytes, "Oocytes"
    if not used and fit is not None:
        used = max(0, fit - (counts.eggs_frozen or 0))
    return _share(part, part_name, used, name)


def _developed(cycle: Facts, day: int, kind: str) -> Counted:
    """Embryos that were transferred earlier had no chance to be seen on this day, so their cycle is left out."""
    if (
        not cycle.is_reference
        or cycle.only_freezes_eggs
        or cycle.cancelled
        or 0 in (cycle.laboratory.oocytes, cycle.laboratory.fertilised)
    ):
        return None
    if cycle.transfer and (cycle.transfer.day or day) < day:
        return None
    if day not in cycle.dish:
        return f"Grades for day {day} in the embryo grid"
    return _share(cycle.dish[day][kind], "", cycle.laboratory.fertilised, "Fertilised (2PN)")


def _implanted(cycle: Facts, days: range) -> Counted:
    if not (cycle.is_reference and cycle.timing.scan_is_due and (transfer := cycle.transfer)):
        return None
    if transfer.day not in days:
        return None if transfer.day else "Day of development"
    implanted = transfer.heartbeats if transfer.sacs is None else transfer.sacs
    return _share(implanted, "Gestational sacs or Heartbeats", transfer.embryos or None, "Embryos transferred")


def _ohss(cycle: Facts, wanted: ProtocolKind) -> Counted:
    kind = protocol_kind(cycle.protocol)
    if not (cycle.is_stimulation and cycle.timing.retrieval_is_due) or kind not in (wanted, ProtocolKind.UNKNOWN):
        return None
    if cycle.ohss is None:
        return "Moderate or severe OHSS"
    if kind is ProtocolKind.UNKNOWN:
        return NO_PROTOCOL_WITH_OHSS if cycle.ohss else NO_PROTOCOL
    return _by_group(cycle, cycle.ohss)


def _by_group(cycle: Facts, happened: bool) -> Counted:
    return (happened, 1) if cycle.is_reference else Outside(happened, 1)


def _share(part: int | None, part_name: str, whole: int | None, whole_name: str) -> Counted:
    """An embryo that splits has implanted once, so a part is never more than the whole."""
    if part is None or whole is None:
        return part_name if part is None else whole_name
    return (min(part, whole), whole) if whole else None

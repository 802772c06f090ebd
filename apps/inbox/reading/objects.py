"""DICOM objects: a follicle report (TID 5000), or the header of a cine."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from statistics import fmean

from django.utils import timezone
from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.valuerep import TM

from apps.inbox.reading.statements import Cine, Finality, Scan, Who
from ivf.errors import Refused
from ivf.motion.dicom import UNDEFINED_LENGTH, Dicom
from ivf.motion.dicom_header import named
from ivf.motion.header import MOST_BYTES, TOO_LARGE, TRUNCATED

REPORTS = (uid.ComprehensiveSRStorage, uid.EnhancedSRStorage, uid.Comprehensive3DSRStorage)
CINES = (uid.UltrasoundMultiFrameImageStorage, uid.EnhancedUSVolumeStorage)
LARGEST_REPORT = 5 * 2**20
OTHER_OBJECT = "Only follicle reports and ultrasound cines are taken."

# Each concept by its codes: SNOMED CT's, and the older SNOMED RT's.
FINDINGS, GROUP, DIAMETER, ENDOMETRIUM = "121070", "125007", "11793-7", "12145-9"
FOLLICLE = {"24162005", "T-87600"}
SIDES = {"left": {"7771000", "G-A101"}, "right": {"24028007", "G-A100"}}
MEAN = {"373098007", "R-00317"}
COUNTS = ("11879-4", "11880-2")
MILLIMETRES = {"mm": 1, "cm": 10}


def read_object(path: Path) -> Scan | Cine:
    if path.stat().st_size > MOST_BYTES:
        raise Refused(TOO_LARGE)
    try:
        return _read(path)
    except Refused:
        raise
    except Exception:  # pydicom has no one error for a malformed file
        raise Refused("The DICOM file is damaged or cut short. Send it again.") from None


def _read(path: Path) -> Scan | Cine:
    kind = dcmread(path, force=True, stop_before_pixels=True, specific_tags=["SOPClassUID"]).get("SOPClassUID")
    if kind not in (*REPORTS, *CINES):
        raise Refused(OTHER_OBJECT)
    if kind in REPORTS and path.stat().st_size > LARGEST_REPORT:
        raise Refused(f"The report is larger than {LARGEST_REPORT // 2**20} MB.")
    dataset = dcmread(path, force=True, stop_before_pixels=True)
    for element in dataset.elements():
        if isinstance(element, RawDataElement) and len(element.value or b"") < element.length < UNDEFINED_LENGTH:
            raise Refused(TRUNCATED)
    patient_id, name, born = named(dataset)
    who = Who((patient_id,) if patient_id else (), name, born)
    day = _day(dataset, "StudyDate") or _day(dataset, "ContentDate")
    if kind in REPORTS:
        return _scan(dataset, who, day)
    if problems := Dicom(path).header.problems:
        raise Refused(" ".join(problems))
    return Cine(who, Finality.FINAL, day, None, str(dataset.SOPInstanceUID))


def _scan(report: Dataset, who: Who, day: date | None) -> Scan:
    ovaries: dict[str, list[float]] = {}
    leading_only = False
    for findings in _within(report, FINDINGS):
        described = {code for item in _children(findings) if _concept(item) != GROUP for code in _coded(item)}
        if described.isdisjoint(FOLLICLE):
            continue
        sides = [side for side, codes in SIDES.items() if codes & described]
        if len(sides) != 1 or sides[0] in ovaries:
            raise Refused("The report does not say clearly which ovary its follicles are in.")
        sizes = [_size(list(_within(group, DIAMETER))) for group in _within(findings, GROUP)]
        counts = [_number(item) for item in _children(findings) if _concept(item) in COUNTS and _is_measured(item)]
        leading_only |= any(count > len(sizes) for count in counts)
        if sizes or counts == [0]:  # a scanner's empty worksheet does not say that there are none
            ovaries[sides[0]] = sorted(sizes, reverse=True)
    linings = list(filter(_is_measured, _within(report, ENDOMETRIUM)))
    if not (ovaries or linings):
        raise Refused("This report measures no follicles and no endometrium.")
    left, right = (tuple(ovaries[side]) if side in ovaries else None for side in SIDES)
    stage = Finality.PRELIMINARY if report.get("PreliminaryFlag") == "PRELIMINARY" else Finality.FINAL
    study = str(report.get("StudyInstanceUID") or "")
    return Scan(who, stage, day, _issued(report), study, left, right, leading_only, _size(linings) if linings else None)


def _size(diameters: list[Dataset]) -> float:
    """One that is marked as their mean counts alone."""
    if not (measured := list(filter(_is_measured, diameters))):
        raise Refused("A follicle in the report has no diameter. Have the scanner send diameters too.")
    means = [item for item in measured if MEAN.intersection(_coded(item))]
    return round(fmean(map(_millimetres, means or measured)), 2)


def _millimetres(item: Dataset) -> float:
    unit = item.MeasuredValueSequence[0].MeasurementUnitsCodeSequence[0].CodeValue
    if unit not in MILLIMETRES:
        raise Refused("A length in the report is in neither mm nor cm.")
    return _number(item) * MILLIMETRES[unit]


def _number(item: Dataset) -> float:
    if not math.isfinite(10 * (number := float(item.MeasuredValueSequence[0].NumericValue))):
        raise Refused("A measurement in the report is not a number.")
    return number


def _is_measured(item: Dataset) -> bool:
    return bool(item.get("MeasuredValueSequence"))


def _children(item: Dataset) -> list[Dataset]:
    return list(item.get("ContentSequence") or ())


def _within(item: Dataset, concept: str) -> Iterator[Dataset]:
    """At any depth, but not inside one another."""
    for child in _children(item):
        yield from [child] if _concept(child) == concept else _within(child, concept)


def _concept(item: Dataset) -> str:
    return next((str(code.get("CodeValue")) for code in item.get("ConceptNameCodeSequence") or ()), "")


def _coded(item: Dataset) -> Iterator[str]:
    """Its own value if that is a code, and those of its modifiers."""
    for each in (item, *_children(item)):
        yield from (str(code.get("CodeValue")) for code in each.get("ConceptCodeSequence") or ())


def _day(dataset: Dataset, keyword: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(dataset.get(keyword)).replace(".", ""))
    return None


def _issued(report: Dataset) -> datetime | None:
    with suppress(ValueError):
        if (day := _day(report, "ContentDate")) and (time := TM(report.get("ContentTime") or "")):
            return timezone.make_aware(datetime.combine(day, time))
    return None

"""Answers a question for each row of a history file, storing nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from django.utils import timezone

from apps.clinic.models import Policy
from apps.imports.checking.identity import source_objection, spell_patients_alike
from apps.imports.mapping.sheet import Sheet
from apps.imports.reading.lines import AnyLine, Line
from apps.imports.reading.rows import history_columns, judge, unjudged_lines
from apps.learning.registry import Answerer, Question
from apps.learning.results import Noted
from apps.learning.serving import models_for
from ivf.errors import Refused
from ivf.record.alert_kinds import Alert
from ivf.record.alerts import READS, READS_OF_OTHER_CYCLES, Thresholds, alerts
from ivf.record.as_of import START_TO_TRANSFER, as_of, in_context
from ivf.record.catalogue import FIELDS
from ivf.record.checks import conflicts
from ivf.record.dates import is_before, latest_day
from ivf.record.notes import Note
from ivf.record.problems import Severity
from ivf.record.sections import Outcome
from ivf.record.treatment import Treatment

Doubts = Mapping[str, list[Line]]


class Answered(NamedTuple):
    cycle_id: str | None
    answer: Noted | Refused
    alerts: tuple[Alert, ...]
    about_the_file: Sequence[Note] = ()


def predict(question: Question, answerer: Answerer, sheet: Sheet) -> Iterator[Answered]:
    policy, models = Policy.current(), models_for(question)
    lines = unjudged_lines(sheet, history_columns(sheet))
    spell_patients_alike(lines)
    best_grade, are_available = policy.best_cleavage_grade, answerer.lists_available_embryos
    recorded = [judge(line, best_grade, available_embryos=are_available, rules=conflicts) for line in lines]
    _check_sources(lines, recorded)
    own = set(policy.catalogue) - FIELDS.keys() - policy.catalogue.later_than[question.moment]
    reads = {None, "age", *answerer.reads, *(own if answerer.reads_own_fields else ())}
    doubts = _doubts_by_patient(lines)
    objections = [_objection(line, reads, doubts if answerer.guards_her_safety else {}) for line in lines]

    today = timezone.localdate()
    treatments = [_with_alerts(treatment, policy.thresholds, today) for treatment in in_context(recorded)]
    asked = [
        as_of(question.moment, treatment, policy.catalogue)
        for treatment, objection in zip(treatments, objections, strict=True)
        if not objection
    ]
    answers = iter(answerer.answer(asked, models, policy))
    for line, treatment, objection in zip(lines, treatments, objections, strict=True):
        answer = Refused(objection) if objection else next(answers)
        yield Answered(treatment.cycle_id, answer, treatment.alerts, about_alerts(_objection(line, READS, doubts)))


def about_alerts(doubt: str) -> list[Note]:
    """`doubt` names the cells that could not be read, and could have raised an alert."""
    return [Note("alert_may_be_missing", f"An alert may be missing. {doubt}")] if doubt else []


def _with_alerts(treatment: Treatment, thresholds: Thresholds, today: date) -> Treatment:
    """As they stood on the day of the row's transfer, if that is past. A pregnancy of its own came later."""
    day = min(today, latest_day(treatment.start_date or today) + START_TO_TRANSFER)
    then = treatment
    if treatment.has_open_pregnancy:
        then = treatment._replace(outcome=Outcome(ohss=treatment.outcome.ohss))
    found = alerts(then, thresholds, day)
    return treatment._replace(alerts=found) if found else treatment


def _check_sources(lines: list[Line], cycles: list[Treatment]) -> None:
    """A source cycle that is not in the file is passed over. One that is there must be possible."""
    by_id = {line.row["cycle_id"]: line.row for line in lines if "cycle_id" in line.row}
    for at, line in enumerate(lines):
        source = by_id.get(line.row.get("source_cycle_id", ""))
        if source and (reason := source_objection(line.row, source)):
            cycles[at] = cycles[at]._replace(source_cycle_id=None)
            line.reject(None, f"Its source_cycle_id cannot be right. {reason}")


def _doubts_by_patient(lines: list[Line]) -> Doubts:
    """The rows with a cell that cannot be read, and that could have raised an alert in her other cycles."""
    doubts = defaultdict(list)
    for line in lines:
        if line.problems and "patient_id" in line.row and unread(line, READS_OF_OTHER_CYCLES):
            doubts[line.row["patient_id"]].append(line)
    return doubts


def _objection(line: Line, reads: Collection[str | None], doubts: Doubts) -> str:
    """A problem in a column that the question does not read is no reason to decline."""
    if not (line.problems or doubts):
        return ""
    others = [other for other in doubts.get(line.row.get("patient_id", ""), ()) if other is not line]
    earlier = [other for other in others if not is_before(line.row.get("start_date"), other.row.get("start_date"))]
    return " ".join(unread(line, reads) + [said for other in earlier for said in unread(other, READS_OF_OTHER_CYCLES)])


def unread(line: AnyLine, reads: Collection[str | None]) -> list[str]:
    return [
        f"Row {line.number}, {problem.column or 'all columns'}: {problem.reason}"
        for problem in line.problems
        if problem.severity is not Severity.UNUSUAL and problem.column in reads
    ]

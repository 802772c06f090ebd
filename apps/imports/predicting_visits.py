"""Answers a question for each cycle of a visits file, storing nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from apps.clinic.models import Policy
from apps.imports.mapping.sheet import Sheet
from apps.imports.mapping.visits import OF_THE_CYCLE
from apps.imports.predicting import Answered, about_alerts, unread
from apps.imports.reading.lines import VisitLine
from apps.imports.reading.visits import doses_in, read_visit_lines, reject_second_visits, visit_in
from apps.learning.registry import Answerer, Question
from apps.learning.serving import models_for
from ivf.errors import Refused
from ivf.record.alerts import alerts
from ivf.record.as_of import complete
from ivf.record.notes import Note
from ivf.record.problems import Severity
from ivf.record.rows import Row, known
from ivf.record.stimulation import Visit
from ivf.record.stimulation_checks import visit_problems
from ivf.record.treatment import BLANK, Treatment
from ivf.record.values import id_key

ALWAYS_READ = {None, "patient_id", "cycle_id", "date", "age"}


def predict_from_visits(question: Question, answerer: Answerer, sheet: Sheet) -> Iterator[Answered]:
    """In order of first appearance. Rows without a cycle ID are one cycle for each patient."""
    policy, models, cycles = Policy.current(), models_for(question), defaultdict(list)
    for line in read_visit_lines(sheet):
        cycle_id, patient = line.row.get("cycle_id"), id_key(line.row.get("patient_id", ""))
        cycles[cycle_id, None if cycle_id else patient].append(line)
    treatments = [_treatment(lines, policy) for lines in cycles.values()]
    objections = [_objection(lines, answerer) for lines in cycles.values()]

    asked = [treatment for treatment, objection in zip(treatments, objections, strict=True) if not objection]
    answers = iter(answerer.answer(asked, models, policy))
    for ((cycle_id, _), lines), treatment, objection in zip(cycles.items(), treatments, objections, strict=True):
        answer = Refused(objection) if objection else next(answers)
        missed = " ".join(said for line in lines for said in unread(line, {"progesterone_ng_ml"}))
        yield Answered(cycle_id, answer, treatment.alerts, [*about_alerts(missed), *_doubtful_cells(lines)])


def _doubtful_cells(lines: Sequence[VisitLine]) -> Iterator[Note]:
    for line in lines:
        for problem in line.problems:
            if problem.column != "progesterone_ng_ml" or problem.severity is Severity.UNUSUAL:
                yield Note("doubtful_cell", f"Row {line.number}, {problem.column}: {problem.reason}")


def _treatment(lines: Sequence[VisitLine], policy: Policy) -> Treatment:
    """From the rows that stand. It adds to the lines what is wrong with them together."""
    reject_second_visits(lines)
    standing = sorted((line for line in lines if not line.is_rejected), key=lambda line: line.row["date"])
    visits: list[Visit] = []
    for line in standing:
        if visit := visit_in(line.row):
            line.problems += visit_problems(visit, visits, BLANK, date.max)
            visits.append(visit)
    row = known({name: value for line in standing for name, value in line.row.items() if name in OF_THE_CYCLE})
    doses = tuple(dose for line in standing for dose in doses_in(line.row))
    [treatment] = complete([row | Row(visits=tuple(visits), doses=doses)])
    return treatment._replace(alerts=alerts(treatment, policy.thresholds, date.max))


def _objection(lines: Sequence[VisitLine], answerer: Answerer) -> str:
    if len({id_key(line.row["patient_id"]) for line in lines if "patient_id" in line.row}) > 1:
        return "Its rows name more than one patient."
    return " ".join(said for line in lines for said in unread(line, ALWAYS_READ | answerer.reads))

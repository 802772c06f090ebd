"""The three places that a measurement can go. Each is read and written by name, where `None` takes a value back."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import timezone

from apps.clinic import records
from apps.clinic.models import User
from apps.cycles.models import Cycle, Measurement, Visit
from apps.cycles.results import Typed, correct_result, record_results
from apps.cycles.visits import problems_of_visit, save_visit
from apps.embryos.actions import ended_in, record_outcome
from apps.embryos.models import Outcome
from apps.patients.models import Patient
from ivf.record import stimulation
from ivf.record.baseline import date_problems
from ivf.record.catalogue import FIELDS, RESULTS
from ivf.record.checks import problems
from ivf.record.dates import said
from ivf.record.problems import unusual_among
from ivf.record.rows import known
from ivf.record.treatment import from_row
from ivf.record.values import Reading, plain

Value = Reading | tuple[float, ...] | bool | date | None
Values = Mapping[str, Value]

TAKEN_BACK = "Taken back by its sender"


class HerResults(msgspec.Struct, frozen=True, tag=True):
    """Values are in the catalogue's unit. `typed` is the same result as it was sent, which is what is stored."""

    patient: int
    day: date
    name: str

    def read(self) -> Values:
        return {self.name: result.reading} if (result := self._result()) else {}

    def write(self, values: Values, by: User | None, typed: Typed | None = None) -> list[str]:
        result, reading, patient = self._result(), values[self.name], Patient.objects.get(pk=self.patient)
        if not isinstance(reading, Reading):
            if result:
                records.withdraw(result, TAKEN_BACK, version=result.version, by=by)
            return []
        kind = RESULTS[self.name]
        kind.require_in_range(reading.value)
        if result:
            correct_result(result, typed or (reading, kind.unit), on=self.day, version=result.version, by=by)
        else:
            record_results(patient, {self.name: typed or (reading, kind.unit)}, on=self.day, by=by)
        of_the_day = date_problems(self.day, patient.date_of_birth, timezone.localdate())
        return unusual_among([*problems(from_row(known(values))), *of_the_day])

    def say(self, name: str, value: Any) -> str:
        return f"{FIELDS[name].label} {RESULTS[name].say(value)}"

    def _result(self) -> Measurement | None:
        """One that was typed since that day, without a date, is likely to be the same test."""
        hers = Measurement.objects.valid().filter(patient=self.patient, name=self.name)
        found = hers.filter(Q(date=self.day) | Q(date=None, entered_on__gte=self.day))
        return max(found, key=lambda result: (result.date is not None, result.pk), default=None)


class ThatVisit(msgspec.Struct, frozen=True, tag=True):
    cycle: int
    day: date

    def read(self) -> Values:
        visit = self._visit()
        values = visit.event._asdict() if visit.pk else {}
        return {name: value for name, value in values.items() if value is not None and value is not False}

    def write(self, values: Values, by: User | None, typed: object = None) -> list[str]:
        visit, empty = self._visit(), stimulation.Visit(self.day)
        before = visit.event if visit.pk else empty
        changes: dict[str, Any] = {name: getattr(empty, name) if new is None else new for name, new in values.items()}
        event = before._replace(**changes)
        if event == empty and visit.pk:
            records.withdraw(visit, TAKEN_BACK, version=visit.version, by=by)
            return []
        accepted = unusual_among(problems_of_visit(visit, before)) if visit.pk else []
        unusual = [reason for reason in unusual_among(problems_of_visit(visit, event)) if reason not in accepted]
        save_visit(visit, event, version=visit.version, by=by)
        return unusual

    @staticmethod
    def say(name: str, value: Any) -> str:
        if field := stimulation.VISIT_FIELDS.get(name):
            return f"{field.label} {field.kind.say(value)}"
        if name == "leading_only":
            return "only the leading follicles measured"
        sizes = f"{' '.join(map(plain, value))} mm" if value else "no follicles"
        return f"{name.removeprefix('follicles_')} ovary {sizes}"

    def _visit(self) -> Visit:
        found = Visit.objects.valid().filter(cycle=self.cycle, cycle__entered_in_error="", date=self.day).first()
        return found or Visit(cycle=Cycle.objects.get(pk=self.cycle))


class PregnancyTest(msgspec.Struct, frozen=True, tag=True):
    outcome: int

    def read(self) -> Values:
        outcome = Outcome.objects.get(pk=self.outcome)
        test: Values = {
            "hcg_positive": outcome.hcg_positive,
            "hcg_date": outcome.hcg_date,
            "hcg_iu_l": outcome.hcg_level,
        }
        return {name: value for name, value in test.items() if value is not None}

    def write(self, values: Values, by: User | None, typed: object = None) -> list[str]:
        outcome = Outcome.objects.get(pk=self.outcome)
        accepted = unusual_among(problems(ended_in(outcome.recorded, outcome.transfer)))
        outcome = record_outcome(outcome, values, version=outcome.version, by=by)
        now = unusual_among(problems(ended_in(outcome.recorded, outcome.transfer)))
        return [reason for reason in now if reason not in accepted]

    def say(self, name: str, value: Any) -> str:
        if name == "hcg_date":
            return f"a test on {said(value)}"
        return f"hCG {FIELDS[name].kind.say(value)}" if name == "hcg_iu_l" else FIELDS[name].kind.say(value).lower()


Place = HerResults | ThatVisit | PregnancyTest

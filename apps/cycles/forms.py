from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from django import forms
from django.utils import timezone

from apps.clinic.fields import TypedField, form_field
from apps.clinic.models import Policy
from apps.clinic.pages import DateInput, Form, VersionField, digest
from apps.cycles.models import CYCLE_COLUMNS, Cycle, Measurement, age_on
from apps.cycles.results import Typed, on_the_forms_of
from apps.cycles.sections import ASKED_OF, ENDING, WORK_UP, Section
from apps.cycles.summary import in_words, known_of, stored_row
from apps.patients.models import Patient, whose_embryos_she_may_receive
from ivf.chance.national import OLDER_DONOR_AGE
from ivf.errors import Stale
from ivf.record.baseline import date_problems
from ivf.record.catalogue import PATIENT_RESULTS, RESULTS
from ivf.record.checks import problems, problems_of_a_change
from ivf.record.dates import said
from ivf.record.looking_back import LASTING, SO_FAR
from ivf.record.own import keyed
from ivf.record.problems import unusual_among
from ivf.record.rows import Row, known
from ivf.record.stage import day_of_the_eggs
from ivf.record.treatment import from_row
from ivf.record.values import Number


class CatalogueForm(Form):
    """Points out the unusual among its values, and between them and those that are `stored`."""

    stored: Row = {}

    def unusual(self) -> Iterator[str]:
        typed = {
            name: RESULTS[name].converted(*value) if value and name in RESULTS else value
            for name, value in self.cleaned_data.items()
        }
        before, after = from_row(self.stored), from_row(known({**self.stored, **typed}))
        accepted = unusual_among(problems(before))
        found = unusual_among([*problems(after), *problems_of_a_change(before if self.stored else None, after)])
        return (reason for reason in found if reason not in accepted)


class SectionForm(CatalogueForm):
    version = VersionField()

    def __init__(
        self,
        data: Any,
        cycle: Cycle,
        section: Section,
        initial: Mapping[str, object] = {},
        *,
        every_field: bool = False,
    ) -> None:
        super().__init__(data)
        self.cycle, self.section, policy = cycle, section, Policy.current()
        names = section.names(policy.catalogue)
        if not every_field:
            names = [name for name in names if _is_asked(name, cycle)]
        self.folded = [name for name in names if policy.field(name).folded]
        if section is WORK_UP:
            self._add_identity(cycle, policy)
        self.fields.update({name: form_field(name, policy, required=name == "age") for name in names})
        if section is WORK_UP:
            self._add_results_date()
        if section is WORK_UP and cycle.patient.date_of_birth and (cycle.start_date or not cycle.pk):
            del self.fields["age"]
        if section is ENDING and (cycle.may_transfer or cycle.no_transfer):
            self.fields["cancelled"].label = "Cancelled, before the retrieval or warming"
            self.fields["no_transfer"] = forms.ChoiceField(
                label="Or ended after it", choices=[("", "—"), *Cycle.NoTransfer.choices], required=False
            )

        own = keyed(cycle.own)
        columns = self.fields.keys() & {*CYCLE_COLUMNS, "version", "start_date", "clinic_id", "no_transfer"}
        self.initial = {name: getattr(cycle, name) for name in columns} | cycle.extras | own | dict(initial)
        if self.initial.get("gestational_carrier"):  # it is carried over, and decides whose alerts count
            self.folded = [name for name in self.folded if name != "gestational_carrier"]
        for name, value in own.items():
            self._allow_stored(name, value)
        if not every_field:
            self.stored = stored_row(cycle)
            self._show_results(policy, dated=section is WORK_UP)
            self._say_what_a_blank_gives(policy)
            self._offer_the_retrievals_day()

    @property
    def values(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name not in ("version", "results_shown")}

    def clean_results_shown(self) -> None:
        """A box that opened empty must not take back a result that has been added since."""
        if self.cleaned_data["results_shown"] not in ("", self.initial["results_shown"]):
            self.add_error(None, str(Stale()))

    def clean(self) -> None:
        """A history file may keep such a count, with a warning. Here it can be put right."""
        mature, retrieved = (self.cleaned_data.get(name) for name in ("mature_oocytes", "oocytes"))
        if mature is not None and retrieved is not None and mature > retrieved:
            self.add_error("mature_oocytes", f"This is more than the {retrieved} that were retrieved.")
        if self.cleaned_data.get("trigger_time") and not self["trigger_date"].data:
            self.add_error("trigger_date", "Give the day too. The retrieval is timed from it.")
        if self.section is ENDING and not self.errors:
            self._require_one_ending()

    def _require_one_ending(self) -> None:
        """Choosing none reopens a cycle that has ended."""
        chosen = [name for name in ("cancelled", "no_transfer") if self.cleaned_data.get(name)]
        if len(chosen) > 1:
            self.add_error("no_transfer", "It was either cancelled before, or ended after. Choose only one.")
        elif not chosen and not self.cycle.ending:
            self.add_error(None, "Choose why it ended.")

    def unusual(self) -> Iterator[str]:
        yield from super().unusual()
        yield from _about_the_date(self.cleaned_data.get("results_date"), self.cycle.patient)
        yield from self._older_donors()
        if self.cleaned_data.get("cancelled") and not self.cycle.cancelled and self.cycle.oocytes:
            yield (
                f"She has had a retrieval, with {self.cycle.oocytes} oocytes. A cancellation bears on her next dose. "
                "If all were frozen, or no embryo is left, say that instead."
            )
        if not self.cycle.pk:
            hers = Cycle.objects.valid().filter(patient=self.cycle.patient, start_date=self.cleaned_data["start_date"])
            if twin := hers.first():
                yield f"She already has cycle {twin.clinic_id}, which starts on the same day."

    def _older_donors(self) -> Iterator[str]:
        """A donor's blank age is taken to be young, which would flatter the eggs of a partner or a sister of 42."""
        start = self.cleaned_data.get("start_date")
        if not start or self.cleaned_data.get("egg_source") != "donor" or self.cleaned_data.get("egg_age"):
            return
        if self.stored.get("egg_source") == "donor" and "egg_age" not in self.stored:
            return  # it was asked at the time
        for giver in Patient.objects.filter(pk__in=whose_embryos_she_may_receive(self.cycle.patient_id)):
            if giver.date_of_birth and (age := age_on(start, giver.date_of_birth)) >= OLDER_DONOR_AGE:
                yield (
                    f"The egg age is blank, so the donor is taken to be young. Patient {giver.clinic_id}, "
                    f"who is linked to her, is {int(age)}. If the eggs are that patient's, give their age."
                )

    def _show_results(self, policy: Policy, *, dated: bool) -> None:
        shown = {name: result for name, result in on_the_forms_of(self.cycle).items() if name in self.fields}
        self.fields["results_shown"] = forms.CharField(widget=forms.HiddenInput, required=False)
        self.initial["results_shown"] = digest([(result.pk, result.version) for result in shown.values()])
        for name, result in shown.items():
            self.initial[name] = result.as_typed(policy.units.get(name, RESULTS[name].unit))
            if dated:
                self.fields[name].help_text = (
                    f"Taken on {said(result.date)}." if result.date else "Its date is not known."
                )

    def _say_what_a_blank_gives(self, policy: Policy) -> None:
        lasting = known_of(self.cycle)
        if Cycle.objects.valid().filter(patient=self.cycle.patient).exclude(pk=self.cycle.pk).exists():
            for name in self.fields.keys() & SO_FAR:
                self.fields[name].help_text = "Blank counts from her earlier cycles here."
        for name, field in self.fields.items():
            is_blank = self.initial.get(name) in (None, "")
            if is_blank and name in (*LASTING, *lasting.worked_out) and lasting.has(name):
                field.help_text = f"Blank gives {in_words(name, lasting, policy)}."

    def _offer_the_retrievals_day(self) -> None:
        """Only on the day that the trigger gives. Later it would be a guess that nobody checks."""
        if "retrieval_date" in self.fields and not self.cycle.retrieval_date:
            due = day_of_the_eggs(from_row(self.stored))
            if due == timezone.localdate():
                self.initial["retrieval_date"] = due

    def _allow_stored(self, name: str, value: Any) -> None:
        """An undone import can bring back a value from before its range was narrowed. That must not bar other edits."""
        field = self.fields.get(name)
        if isinstance(field, TypedField) and isinstance(kind := field.kind, Number):
            field.kind = replace(kind, low=min(kind.low, value), high=max(kind.high, value))

    def _add_results_date(self) -> None:
        names = list(self.fields)
        self.fields["results_date"] = forms.DateField(
            label="Date of the results",
            widget=DateInput,
            required=False,
            help_text="Of any new result here, if known. With no date, a changed value corrects the old one.",
        )
        self.order_fields([*names[: names.index("afc") + 1], "results_date"])

    def _add_identity(self, cycle: Cycle, policy: Policy) -> None:
        self.fields["cycle_type"] = form_field("cycle_type", policy)
        self.fields["cycle_type"].help_text = "Frozen uses stored embryos. Frozen eggs uses stored eggs."
        self.fields["start_date"] = forms.DateField(
            widget=DateInput,
            required=bool(cycle.start_date or not cycle.pk),
            help_text="Planned or actual.",
        )
        self.fields["clinic_id"] = form_field("cycle_id", policy)
        self.fields["clinic_id"].help_text = "As in your record system, or blank to number it here."


def _is_asked(name: str, cycle: Cycle) -> bool:
    """A value that does not belong to this type of cycle can still be cleared."""
    return (
        name not in ASKED_OF
        or cycle.cycle_type in ASKED_OF[name]
        or getattr(cycle, name, cycle.extras.get(name)) not in (None, "")
    )


def _about_the_date(taken: date | None, patient: Patient) -> list[str]:
    return unusual_among(date_problems(taken, patient.date_of_birth, timezone.localdate())) if taken else []


class ResultsForm(CatalogueForm):
    """The date starts empty, since a result is seldom typed on the day that it was taken."""

    date = forms.DateField(label="Date taken", widget=DateInput, required=False)
    date_unknown = forms.BooleanField(label="The date is not known", required=False)

    def __init__(self, data: Any, patient: Patient, names: Sequence[str] = PATIENT_RESULTS) -> None:
        super().__init__(data)
        self.patient, self.names, policy = patient, names, Policy.current()
        self.fields.update({name: form_field(name, policy, required=len(names) == 1) for name in names})

    @property
    def results(self) -> dict[str, Typed]:
        return {name: self.cleaned_data[name] for name in self.names if self.cleaned_data[name]}

    def clean(self) -> None:
        if "date" in self.cleaned_data and bool(self.cleaned_data["date"]) == self.cleaned_data["date_unknown"]:
            self.add_error("date", "Give the date, or else say that it is not known.")

    def unusual(self) -> Iterator[str]:
        yield from super().unusual()
        yield from _about_the_date(self.cleaned_data["date"], self.patient)


class CorrectionForm(ResultsForm):
    version = VersionField()

    def __init__(self, data: Any, result: Measurement) -> None:
        super().__init__(data, result.patient, [result.name])
        typed = result.as_typed(Policy.current().units.get(result.name, RESULTS[result.name].unit))
        self.initial = {result.name: typed, "date": result.date, "date_unknown": not result.date}
        self.initial["version"] = result.version
        self.order_fields([result.name])


class VersionForm(Form):
    """For a change that takes one button."""

    version = VersionField()

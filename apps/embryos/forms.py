from collections.abc import Iterator
from typing import Any

from django import forms
from django.dispatch import Signal
from django.utils import timezone

from apps.clinic.fields import form_field
from apps.clinic.models import Policy
from apps.clinic.pages import DateInput, Form, VersionField
from apps.cycles.models import Cycle
from apps.embryos.actions import day_of, ended_in, obstacle
from apps.embryos.models import Embryo, Outcome, Transfer
from apps.embryos.reading import within_reach_of
from apps.patients.models import Link
from ivf.record import sections, transfers
from ivf.record.catalogue import FIELDS, OUTCOME_FIELDS
from ivf.record.checks import problems
from ivf.record.problems import Severity
from ivf.record.rows import known, outcome_in
from ivf.record.values import Reading, unmistakable
from ivf.transfer.candidates import Candidate
from ivf.transfer.eligibility import why_not

# Sent with `cycle` and `embryos` before a transfer is saved. A receiver returns a warning, or nothing.
transfer_proposed = Signal()


def describe(embryo: Embryo, cycle: Cycle) -> str:
    grade = embryo.grade
    details = [grade.spelling, grade.day and f"day {grade.day}", embryo.pgt_in_words]
    if embryo.warmed:
        details.append("warmed" if embryo.warming_in(cycle) else "refrozen")
    return f"Embryo {embryo.name_in(cycle)}: {', '.join(str(detail) for detail in details if detail)}"


class TransferForm(Form):
    date = forms.DateField(label="Date of the transfer", widget=DateInput, initial=timezone.localdate)
    embryos = forms.TypedMultipleChoiceField(
        label="Embryos transferred",
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick the embryos that were transferred."},
    )
    reason = forms.CharField(
        max_length=500, required=False, help_text="Needed if it differs from the decision, or goes against an alert."
    )

    def __init__(self, data: Any, cycle: Cycle) -> None:
        super().__init__(data)
        self.cycle = cycle
        self.known = {embryo.pk: embryo for embryo in within_reach_of(cycle)}
        self.placed = [pk for pk, embryo in self.known.items() if embryo.is_transferred_in(cycle)]
        self.offered = [
            (pk, describe(embryo, cycle))
            for pk, embryo in self.known.items()
            if pk in self.placed or not (obstacle(embryo, cycle) or embryo.has_stopped)
        ]
        # Any of her embryos is accepted here, so that the action can say what became of one since the page opened.
        self.fields["embryos"].choices = [(pk, "") for pk in self.known]  # type: ignore[attr-defined]
        self.fields["embryos"].widget.choices = self.offered

    def unusual(self) -> Iterator[str]:
        cycle, embryos = self.cycle, [self.known[pk] for pk in self.cleaned_data["embryos"]]
        is_new_choice = set(self.cleaned_data["embryos"]) != set(self.placed)
        proposed = cycle.treatment._replace(
            work_up=sections.WorkUp(twins_unsafe=is_new_choice and cycle.patient.twins_unsafe),
            transfer=sections.Transfer(
                transfer_date=self.cleaned_data["date"], transfer_day=day_of(embryos), embryos_transferred=len(embryos)
            ),
            outcome=self.outcome_so_far(),
        )
        yield from (problem.reason for problem in transfers.transfer_problems(proposed, timezone.localdate()))
        if is_new_choice:
            yield from self._doubts_about(embryos)

    def outcome_so_far(self) -> sections.Outcome:
        return sections.Outcome()

    def _doubts_about(self, embryos: list[Embryo]) -> Iterator[str]:
        cycle = self.cycle
        if len(embryos) > 2:
            yield f"A transfer of {len(embryos)} embryos is unusual."
        frozen = [embryo.name_in(cycle) for embryo in embryos if embryo.storage == Embryo.Storage.FROZEN]
        yield from (problem.reason for problem in transfers.stored_in_a_fresh_transfer(cycle.cycle_type, frozen))
        if frozen and any(embryo.warming_in(cycle) for embryo in self.known.values()):
            yield f"Embryo {frozen[0]} is not among those recorded as warmed in this cycle."
        carriers = Link.objects.valid().filter(patient=cycle.patient, role=Link.Role.CARRIER)
        if link := carriers.select_related("other").first():
            yield f"A transfer to her carrier belongs in a cycle of the carrier's own, under ID {link.other.clinic_id}."
        for embryo in embryos:
            candidate = Candidate(embryo.grade, embryo.pgt)
            if doubt := why_not(candidate) or ("is mosaic" if candidate.is_mosaic else ""):
                yield f"Embryo {embryo.name_in(cycle)} {doubt}."
        for _, warning in transfer_proposed.send(type(self), cycle=cycle, embryos=embryos):
            if warning:
                yield warning


class TransferCorrectionForm(TransferForm):
    """What a history file left unknown may stay so."""

    version = VersionField()

    def __init__(self, data: Any, transfer: Transfer) -> None:
        super().__init__(data, transfer.cycle)
        self.transfer = transfer
        self.fields["date"].required = transfer.date is not None
        self.fields["embryos"].required = bool(self.placed)
        self.initial = {name: getattr(transfer, name) for name in ("version", "date", "reason")}
        self.initial["embryos"] = self.placed

    def outcome_so_far(self) -> sections.Outcome:
        return self.transfer.outcome.recorded


class OutcomeForm(Form):
    version = VersionField()

    groups = {
        "Pregnancy test": ("hcg_positive", "hcg_iu_l", "hcg_date"),
        "First scan": ("sacs", "heartbeats", "scan_date"),
        "Scan at 11 weeks": ("ongoing", "ongoing_date"),
        "Birth": ("live_births", "delivery_date", "weeks_at_birth"),
        "If it ended otherwise": ("pregnancy_loss", "loss_date", "lost_to_follow_up"),
    }

    def __init__(self, data: Any, outcome: Outcome) -> None:
        super().__init__(data)
        self.outcome, self.transfer = outcome, outcome.transfer
        defaults = Policy()
        self.fields.update({name: form_field(name, defaults) for name in OUTCOME_FIELDS})
        self.fields["lost_to_follow_up"] = forms.BooleanField(
            label="Lost to follow-up", required=False, help_text="What is blank above will not become known."
        )
        if self.transfer.due_date:
            self.fields["weeks_at_birth"].help_text = "Leave blank to work it out from the dates."
        self.initial = {name: getattr(outcome, name) for name in self.fields}
        if level := outcome.hcg_level:
            self.initial["hcg_iu_l"] = unmistakable(FIELDS["hcg_iu_l"].kind.write(level))

    def clean_hcg_iu_l(self) -> Reading | None:
        """Its two units are equal."""
        return typed[0] if (typed := self.cleaned_data["hcg_iu_l"]) else None

    @property
    def values(self) -> dict[str, object]:
        return {name: value for name, value in self.cleaned_data.items() if name != "version"}

    def unusual(self) -> Iterator[str]:
        """What was confirmed at an earlier step is not asked about again."""
        confirmed = set(problems(ended_in(self.outcome.recorded, self.transfer)))
        for problem in problems(ended_in(outcome_in(known(self.cleaned_data)), self.transfer)):
            if problem.severity is Severity.UNUSUAL and problem not in confirmed:
                yield problem.reason

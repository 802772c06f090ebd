from collections.abc import Iterator
from typing import Any

from django import forms

from apps.clinic.forms import PolicyForm
from apps.clinic.pages import Form, VersionField
from apps.learning.models import Advice, Decision
from apps.planning.advice import PLAN


class TwinPolicyForm(PolicyForm):
    names = (
        "twin_limit_pct",
        "twin_limit_basis",
        "least_gain_pct",
        "single_for_carrier",
        "single_for_donor",
        "single_for_euploid",
        "single_for_malformation",
        "single_under_egg_age",
        "single_at_any_stage_under",
        "transfers_mosaics",
    )
    hints = {
        "twin_limit_pct": "A pair is allowed only if the top of its 80% range is within this.",
        "twin_limit_basis": "A share of pregnancies is the stricter: often two to five times the share of transfers.",
        "least_gain_pct": "Over the best single embryo. It stops a poor embryo being added to slip under the limit.",
        "single_under_egg_age": "Leave it blank to switch this rule off.",
        "single_at_any_stage_under": "Leave it blank to switch this rule off.",
    }

    def unusual(self) -> Iterator[str]:
        limit = self.cleaned_data["twin_limit_pct"]
        if 0 < limit < 1:
            yield f"A limit of {limit:g}% is less than 1 in 100. For {100 * limit:g} in 100, type {100 * limit:g}."
        if limit > 30:
            yield f"A limit of {limit:g}% would allow most pairs."


class DecisionForm(Form):
    advice = VersionField()
    replacing = VersionField(required=False)
    embryos = forms.TypedMultipleChoiceField(
        label="Embryos to transfer",
        help_text="Tick none if there is to be no transfer now.",
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"invalid_choice": "One of the embryos that you ticked is no longer available."},
    )
    reason = forms.CharField(
        help_text="Needed if this goes against the advice or an alert.", max_length=500, required=False
    )

    def __init__(self, data: Any, advice: Advice, standing: Decision | None) -> None:
        self.shown = {"advice": advice.pk, "replacing": standing.pk if standing else None}
        shown = PLAN.read(advice)
        is_current = standing and standing.advice_id == advice.pk
        ticked = standing.choice if standing and is_current else shown.answer.recommended.embryos
        super().__init__(data, initial={**self.shown, "embryos": ticked})
        descriptions = {embryo.pk: embryo.description for embryo in shown.inputs.embryos}
        singles = shown.answer.eligible
        self.fields["embryos"].choices = [(pk, descriptions[pk]) for pk in singles]  # type: ignore[attr-defined]

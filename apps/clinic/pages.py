"""What every form page shares: refusals beside their field, and a second look at unusual values."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from django import forms
from django.db import OperationalError, transaction
from django.db.models import Model
from django.forms.renderers import Jinja2, TemplatesSetting
from django.http import HttpRequest, QueryDict

from ivf.errors import Refused, Stale
from ivfclinic.plumbing.outages import DATABASE_BUSY, outage
from ivfclinic.plumbing.turns import clinical_write

Saved = TypeVar("Saved")


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
    of_django = Jinja2()  # Django has its widgets in both languages, and a grid of them is drawn far sooner in this one

    def get_template(self, template_name: str) -> Any:
        if template_name.startswith("django/forms/"):
            return self.of_django.get_template(template_name)
        return super().get_template(template_name)


class DateInput(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


class VersionField(forms.IntegerField):
    """The version of the record that the user was shown."""

    widget = forms.HiddenInput


def _speak_plainly(field: forms.Field) -> None:
    """In place of Django's own words, unless the field has been given others."""
    messages = field.error_messages
    messages.setdefault("min_value", "It must be at least %(limit_value)s.")
    messages.setdefault("max_value", "It can be at most %(limit_value)s.")
    if messages["required"] is forms.Field.default_error_messages["required"]:
        if isinstance(field, forms.BooleanField):
            messages["required"] = "Tick this to go on."
        elif isinstance(field.widget, forms.Select | forms.RadioSelect):
            messages["required"] = "Choose one."


class Form(forms.Form):
    # The server's messages say more than the browser's, and appear beside the field.
    use_required_attribute = False
    warnings: Iterable[str] = ()
    questioned: Mapping[str, str] = {}  # by field, the warning that is shown beside it too
    folded: Collection[str] = ()  # the fields that are shown on request
    groups: Mapping[str, Collection[str]] = {}  # by title, those that stand together, ahead of the rest

    def __init__(self, data: Any = None, files: Any = None, initial: Any = None) -> None:
        super().__init__(data, files, initial=initial, label_suffix="")

    def full_clean(self) -> None:
        for field in self.fields.values() if self.is_bound else ():
            _speak_plainly(field)
        super().full_clean()

    def unusual(self) -> Iterable[str]:
        """What to point out about a valid form before it is saved."""
        return ()

    @property
    def grouped_fields(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in self.groups.items()]

    @property
    def other_fields(self) -> list[forms.BoundField]:
        placed = set(self.folded).union(*self.groups.values())
        return [field for field in self.visible_fields() if field.name not in placed]

    @property
    def folded_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.folded]

    @property
    def confirmation(self) -> str:
        """Names the warnings shown, so that confirming them does not confirm others."""
        return digest(self.warnings)

    def catch_up(self, **shown: int | None) -> None:
        """A refused form is shown again beside the current advice, so the next attempt is about that."""
        if self.is_bound:
            self.data = {name: self[name].data for name in self.fields} | shown

    def refuse(self, refusal: Refused) -> None:
        self.add_error(refusal.field if refusal.field in self.fields else None, str(refusal))

    def submit(self, save: Callable[[dict[str, Any]], Saved]) -> Saved | None:
        """Save if the form is valid and any warnings have been confirmed. `None` means: show it again.

        An unconfirmed form is saved and rolled back, so that a refusal comes before any question about it.
        """
        if not self.is_valid():
            return None
        try:
            warnings = list(self.unusual())
            with clinical_write():
                saved = save(self.cleaned_data)
                self.warnings = warnings
                if not warnings or self.data.get("confirmed") == self.confirmation:
                    return saved
                transaction.set_rollback(True)
        except Refused as refusal:
            self.refuse(refusal)
        except OperationalError as error:
            if outage(error) != DATABASE_BUSY:
                raise
            self.add_error(None, f"{DATABASE_BUSY} Nothing was saved. Try again in a minute.")
        return None


class UnversionedForm(Form):
    """For a row with no version of its own: the form is stale once the values that it opened with have changed."""

    opened_with = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, row: Model, names: Iterable[str]) -> None:
        values = {name: getattr(row, name) for name in names}
        super().__init__(data, initial={**values, "opened_with": digest(values) if row.pk else ""})

    def clean_opened_with(self) -> None:
        if self.cleaned_data["opened_with"] != self.initial["opened_with"]:
            self.add_error(None, str(Stale()))


class WithdrawalForm(Form):
    version = VersionField()
    reason = forms.CharField(label="Why was it entered in error?", max_length=200)


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None

from collections.abc import Iterator
from typing import Any, cast

from django import forms
from django.contrib.auth.password_validation import validate_password

from apps.clinic.letterhead import read_logo, save_letterhead
from apps.clinic.models import AuditEvent, Letterhead, OwnField, Policy, User
from apps.clinic.own_fields import FIXED, Definition, change_proposed
from apps.clinic.pages import Form, UnversionedForm, VersionField
from apps.clinic.policy import Settings, as_shown, as_stored, drafted, label_of, revise_policy
from apps.clinic.users import Account, set_up_clinic
from ivf.errors import Refused
from ivf.record.catalogue import FIELDS
from ivf.record.values import id_key, plain

LABORATORY_SETTINGS = ("best_cleavage_grade", "amh_unit", "e2_unit", "progesterone_unit")
DOSE_SETTINGS = (
    "lowest_dose_iu",
    "highest_dose_iu",
    "dose_step_iu",
    "target_oocytes",
    "excessive_cap_pct",
    "low_amh_ng_ml",
    "high_amh_ng_ml",
    "low_afc",
    "high_afc",
)
TRIGGER_SETTINGS = ("ready_follicles", "ready_mm", "retrieval_after_hours")
ALERT_SETTINGS = ("ohss_oocytes", "ohss_follicles", "ohss_e2_pg_ml", "high_progesterone_ng_ml", "thin_endometrium_mm")


class PolicyForm(Form):
    """Revises the part of the policy that `names` lists."""

    names: tuple[str, ...]
    hints: dict[str, str] = {}
    version = VersionField()

    def __init__(self, data: Any, policy: Policy) -> None:
        self.policy = policy
        values: dict[str, Any] = {name: as_shown(name, getattr(policy, name), policy) for name in self.names}
        values |= {name: plain(value) for name, value in values.items() if isinstance(value, float)}
        super().__init__(data, initial={**values, "version": policy.version})
        labels = {name: label_of(name, policy) for name in self.names}
        self.fields.update(
            forms.fields_for_model(Policy, [*self.names, "reason"], labels=labels, help_texts=self.hints)
        )

    @property
    def settings(self) -> Settings:
        return {name: as_stored(name, self.cleaned_data[name], self.policy) for name in self.names}

    @property
    def settings_in_error(self) -> list[forms.BoundField]:
        return [self[name] for name in self.names if name in self.errors]

    def clean(self) -> None:
        """A value out of range is named at once, and not only when a reason has been given."""
        if not self.settings_in_error:
            try:
                drafted(self.settings)
            except Refused as refusal:
                self.refuse(refusal)

    def save(self, by: User) -> Policy | None:
        return self.submit(
            lambda data: revise_policy(self.settings, reason=data["reason"], version=data["version"], by=by)
        )


class SettingsForm(PolicyForm):
    names = LABORATORY_SETTINGS + DOSE_SETTINGS + TRIGGER_SETTINGS + ALERT_SETTINGS + ("shows_research",)
    groups = {
        "Your laboratory": LABORATORY_SETTINGS,
        "The starting dose": DOSE_SETTINGS,
        "The trigger": TRIGGER_SETTINGS,
        "Alerts": ALERT_SETTINGS,
    }


class LetterheadForm(UnversionedForm):
    names = ("name", "next_steps")

    def __init__(self, data: Any, files: Any, letterhead: Letterhead) -> None:
        super().__init__(data, letterhead, self.names)
        self.files = files
        widgets: dict[str, Any] = {"next_steps": forms.Textarea({"rows": 5})}
        self.fields.update(forms.fields_for_model(Letterhead, list(self.names), widgets=widgets))
        self.fields["logo"] = forms.FileField(required=False, help_text="A PNG, JPEG, WebP or GIF picture.")
        if letterhead.logo:
            self.fields["remove_logo"] = forms.BooleanField(label="Remove the logo", required=False)

    def clean_logo(self) -> str | None:
        file = self.cleaned_data["logo"]
        try:
            return read_logo(file) if file else None
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def save(self, by: User) -> Letterhead | None:
        def save(data: dict[str, Any]) -> Letterhead:
            logo = data["logo"] or ("" if data.get("remove_logo") else None)
            return save_letterhead(name=data["name"], next_steps=data["next_steps"], logo=logo, by=by)

        return self.submit(save)


class UserForm(UnversionedForm):
    names: tuple[str, ...] = tuple(Account.__annotations__)

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data, user, self.names)
        self.present_password = user.password
        hints = {"username": "", "is_active": "Untick to switch this user off. Her sessions and tokens end for good."}
        self.fields.update(forms.fields_for_model(User, list(self.names), help_texts=hints))
        self.fields["username"].validators.append(User.username_validator)
        self.fields["username"].error_messages["invalid"] = "Use letters, digits and @ . + - _, with no spaces."
        for name, label in {"password": "Password", "password_again": "Password again"}.items():
            widget = forms.PasswordInput({"autocomplete": "new-password"})
            self.fields[name] = forms.CharField(label=label, widget=widget, required=not user.pk, strip=False)
        keep = " Leave it blank to keep the present one." if user.pk else ""
        self.fields["password"].help_text = f"At least 12 characters.{keep}"

    def clean_password(self) -> str:
        if password := self.cleaned_data["password"]:
            username = self.cleaned_data.get("username", "")
            validate_password(password, User(username=username, password=self.present_password))
        return password

    def clean(self) -> None:
        data = self.cleaned_data
        if "password" in data and "password_again" in data and data["password"] != data["password_again"]:
            self.add_error("password_again", "The two passwords differ.")

    @property
    def account(self) -> Account:
        return cast(Account, {name: self.cleaned_data[name] for name in self.names})


class SetUpForm(UserForm):
    names = ("username", "first_name", "last_name", "is_clinician", "is_embryologist", "is_nurse")

    def __init__(self, data: Any) -> None:
        super().__init__(data, User())
        radios: dict[str, Any] = dict.fromkeys(LABORATORY_SETTINGS, forms.RadioSelect)
        self.fields.update(forms.fields_for_model(Policy, list(LABORATORY_SETTINGS), widgets=radios))
        for name in LABORATORY_SETTINGS:
            self.fields[name].initial = None  # a wrong default would misread every grade or result

    def save(self) -> User | None:
        def save(data: dict[str, Any]) -> User:
            settings = {name: data[name] for name in LABORATORY_SETTINGS}
            return set_up_clinic(account=self.account, password=data["password"], settings=settings)

        return self.submit(save)


class OwnFieldForm(UnversionedForm):
    names = tuple(Definition.__annotations__)

    def __init__(self, data: Any, field: OwnField) -> None:
        super().__init__(data, field, self.names)
        self.own = field
        widgets: dict[str, Any] = {"options": forms.Textarea({"rows": 3})}
        hints = {"known": "Advice that is given before then does not use it."}
        self.fields.update(forms.fields_for_model(OwnField, list(self.names), widgets=widgets, help_texts=hints))
        self.fields["name"].validators += OwnField._meta.get_field("name").validators
        if field.pk:
            for name in FIXED:
                self.fields[name].disabled = True
        else:
            del self.fields["retired"]

    @property
    def definition(self) -> Definition:
        return cast(Definition, {name: value for name, value in self.cleaned_data.items() if name in self.names})

    def unusual(self) -> Iterator[str]:
        own, data = self.own, self.cleaned_data
        if own.pk and not own.retired and (data["retired"] or data["known"] > own.known):
            for _, warning in change_proposed.send(type(self), field=own):
                if warning:
                    yield warning

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in FIELDS and not self.own.pk:
            raise forms.ValidationError("A standard field has this name. Use that field, or choose another name.")
        return name

    def clean_known(self) -> int:
        return int(self.cleaned_data["known"])


class AuditFilterForm(Form):
    patient_id = forms.CharField(label="Patient ID", required=False)
    by = forms.ModelChoiceField(User.objects.order_by("username"), label="User", required=False, empty_label="Anyone")
    kind = forms.ChoiceField(choices=[("", "Everything"), *AuditEvent.Kind.choices], required=False)
    older_than = forms.IntegerField(required=False, min_value=1, max_value=2**62)

    def clean_patient_id(self) -> str:
        return id_key(self.cleaned_data["patient_id"])

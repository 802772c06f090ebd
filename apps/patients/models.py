import unicodedata
from typing import Any, NamedTuple, Self

from django.db import models
from django.urls import reverse

from apps.clinic.models import Record, RecordQuerySet
from ivf.record.catalogue import ID_LENGTH
from ivf.record.values import id_key
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

MOST_FOUND = 25  # by one search


def folded(text: str) -> str:
    """Without case or accents, so that "muller" finds Müller."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


class PatientQuerySet(RecordQuerySet["Patient"]):
    def matching(self, query: str) -> Self:
        """Patients with every word in their ID or name, or with a cycle of this ID. An exact ID comes first."""
        found = self.valid()
        for word in query.replace(",", " ").split():
            found = found.filter(models.Q(id_key__contains=id_key(word)) | models.Q(folded_name__contains=folded(word)))
        found |= self.valid().filter(
            models.Q(id_key=id_key(query)) | models.Q(pk__in=self.with_cycle(query).values("pk"))
        )
        return found.order_by(models.Case(models.When(id_key=id_key(query), then=0), default=1), "clinic_id")

    def with_cycle(self, cycle_id: str) -> Self:
        return self.valid().filter(cycles__clinic_id__iexact=cycle_id.strip(), cycles__entered_in_error="")

    def with_id(self, clinic_id: str) -> Self:
        """However it is spelled. Where old records share it, the one with this spelling comes first."""
        exact_first = models.Case(models.When(clinic_id=clinic_id, then=0), default=1)
        return self.valid().filter(id_key=id_key(clinic_id)).order_by(exact_first, "pk")


class Patient(Record):
    clinic_id = models.CharField("Patient ID", max_length=ID_LENGTH)
    id_key = models.TextField(blank=True, db_index=True)
    shares_id = models.BooleanField(default=False)  # stored while IDs in another case still counted as different
    name = models.CharField(max_length=200, blank=True)
    folded_name = models.TextField(blank=True)
    date_of_birth = models.DateField(null=True, blank=True)
    twins_unsafe = models.BooleanField(null=True)
    is_erased = models.BooleanField(default=False)  # the row stays, blank, for her audit events

    objects = PatientQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["clinic_id"], condition=models.Q(entered_in_error=""), name="one_patient_for_an_id"
            ),
            models.UniqueConstraint(
                fields=["id_key"],
                condition=models.Q(entered_in_error="", shares_id=False),
                name="one_spelling_of_an_id",
            ),
        ]

    def save(self, **options: Any) -> None:
        self.id_key = id_key(self.clinic_id)
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("patient", args=[self.pk])

    @property
    def patient_pk(self) -> int:
        return self.pk


@statements.records
def others_with_the_id_of(patient: Keys) -> PatientQuerySet:
    """Old records in which it has another spelling."""
    her_id = Patient.objects.filter(pk__in=patient).values("id_key")
    return Patient.objects.valid().filter(id_key__in=her_id).exclude(pk__in=patient).order_by("pk")


class LinkQuerySet(RecordQuerySet["Link"]):
    def of(self, patients: Keys | list[int]) -> Self:
        """From either side."""
        return self.in_use().filter(models.Q(patient__in=patients) | models.Q(other__in=patients))

    def in_use(self) -> Self:
        return self.valid().filter(patient__entered_in_error="", other__entered_in_error="")


class Link(Record):
    """`other` is this patient's partner, egg donor or gestational carrier. Partners need only one link."""

    class Role(models.TextChoices):
        PARTNER = "partner"
        DONOR = "donor", "Egg or embryo donor"
        CARRIER = "carrier", "Gestational carrier"

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="links")
    other = models.ForeignKey(Patient, models.PROTECT, related_name="linked_from")
    role = models.CharField(max_length=10, choices=Role)

    objects = LinkQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["patient", "other", "role"], condition=models.Q(entered_in_error=""), name="one_link_for_a_role"
            ),
            models.CheckConstraint(condition=~models.Q(patient=models.F("other")), name="link_is_to_someone_else"),
        ]

    @property
    def patient_pk(self) -> int:
        return self.patient_id

    def seen_from(self, patient: Patient) -> tuple[str, Patient]:
        """What the one at its other end is to her, and who that is."""
        if self.patient_id == patient.pk:
            return self.get_role_display(), self.other
        reverse_roles = {"partner": "Partner", "donor": "Recipient of her donation", "carrier": "She carries for"}
        return reverse_roles[self.role], self.patient

    @property
    def ways(self) -> list[tuple[int, int]]:
        """Who may receive whose eggs and embryos by this link, as the primary keys of receiver and giver."""
        to_her, from_her = (self.patient_id, self.other_id), (self.other_id, self.patient_id)
        return {"partner": [to_her, from_her], "donor": [to_her], "carrier": [from_her]}[self.role]


@statements.shared
@statements.records
def links_of(patients: Keys) -> models.QuerySet[Link]:
    return Link.objects.of(patients).order_by("pk")


def whose_embryos_she_may_receive(patient_pk: int) -> set[int]:
    """The primary keys of her partners, her donors, and those whose carrier she is."""
    return {giver for link in links_of([patient_pk]) for receiver, giver in link.ways if receiver == patient_pk}


class Identity(NamedTuple):
    """Everything by which other records and files know a patient."""

    patient_pks: set[int]
    patient_ids: set[str]
    cycle_pks: set[int]
    cycle_ids: set[str]


class ErasedId(models.Model):
    """One of an erased patient's IDs, or of her cycles', by which a history file would bring her back."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="erased_ids")
    sealed = models.TextField()  # see `erased.py`

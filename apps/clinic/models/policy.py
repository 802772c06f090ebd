from dataclasses import fields
from functools import cached_property

from django.db import models

from apps.clinic.models.own_fields import OwnField
from apps.clinic.models.records import AppendOnly
from ivf.record.alerts import Thresholds
from ivf.record.catalogue import FIELDS, Catalogue, Field
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys


class Policy(AppendOnly):
    """One version of the clinic's rules. The newest is in force."""

    class Basis(models.TextChoices):
        PREGNANCY = "pregnancy", "of pregnancies"
        TRANSFER = "transfer", "of transfers"

    reason = models.CharField("Reason for the change", max_length=300)

    twin_limit_pct = models.FloatField("Twin limit (%)", default=15)
    twin_limit_basis = models.CharField("Counted as a share", max_length=10, choices=Basis, default=Basis.PREGNANCY)
    least_gain_pct = models.FloatField("Least gain from a second embryo (%)", default=25)
    single_for_carrier = models.BooleanField("One embryo for a gestational carrier", default=True)
    single_for_donor = models.BooleanField("One embryo with donor eggs", default=True)
    single_for_euploid = models.BooleanField("One embryo when a euploid one is available", default=True)
    single_under_egg_age = models.PositiveSmallIntegerField(
        "One embryo with a good blastocyst (BB or better) under egg age", default=38, null=True, blank=True
    )

    single_at_any_stage_under = models.PositiveSmallIntegerField(
        "One embryo, whatever its stage and grade, under egg age", default=35, null=True, blank=True
    )
    single_for_malformation = models.BooleanField("One embryo for a malformed uterus", default=True)
    transfers_mosaics = models.BooleanField("Mosaic embryos may be transferred", default=True)

    ohss_oocytes = models.PositiveSmallIntegerField("OHSS risk: oocytes, more than", default=18)
    ohss_follicles = models.PositiveSmallIntegerField("OHSS risk: follicles of 11 mm or more, from", default=19)
    ohss_e2_pg_ml = models.FloatField("OHSS risk: E2 at trigger from (pg/mL)", default=5000)
    high_progesterone_ng_ml = models.FloatField("High progesterone at trigger, from (ng/mL)", default=1.5)
    thin_endometrium_mm = models.FloatField("Thin endometrium, under (mm)", default=7)

    ready_follicles = models.PositiveSmallIntegerField("Ready for the trigger: this many follicles", default=3)
    ready_mm = models.FloatField("Ready for the trigger: follicles of at least (mm)", default=17)
    retrieval_after_hours = models.FloatField("From trigger to retrieval (hours)", default=36)

    lowest_dose_iu = models.FloatField("Lowest starting dose (IU)", default=100)
    highest_dose_iu = models.FloatField("Highest starting dose (IU)", default=300)
    dose_step_iu = models.FloatField("Dose step (IU)", default=12.5)
    target_oocytes = models.PositiveSmallIntegerField("Default target (oocytes)", default=12)
    excessive_cap_pct = models.FloatField("Cap on the chance of more than 18 oocytes (%)", default=20)
    low_amh_ng_ml = models.FloatField("Low response: AMH under (ng/mL)", default=1.2)
    high_amh_ng_ml = models.FloatField("High response: AMH over (ng/mL)", default=3.4)
    low_afc = models.PositiveSmallIntegerField("Low response: follicle count under", default=5)
    high_afc = models.PositiveSmallIntegerField("High response: follicle count over", default=24)

    amh_unit = models.CharField(
        "AMH is entered and shown in", max_length=10, choices={"ng/mL": "ng/mL", "pmol/L": "pmol/L"}, default="ng/mL"
    )
    e2_unit = models.CharField(
        "E2 is entered and shown in", max_length=10, choices={"pg/mL": "pg/mL", "pmol/L": "pmol/L"}, default="pg/mL"
    )
    progesterone_unit = models.CharField(
        "Progesterone is entered and shown in",
        max_length=10,
        choices={"ng/mL": "ng/mL", "nmol/L": "nmol/L"},
        default="ng/mL",
    )
    best_cleavage_grade = models.PositiveSmallIntegerField(
        "The best day-3 grade in your laboratory",
        choices={1: "1 is best", 4: "4 is best, 1 is worst", 5: "5 is best, 1 is worst"},
        default=1,
    )

    shows_research = models.BooleanField("Research: offer the analysis of uterine motion", default=True)

    @classmethod
    def current(cls) -> "Policy":
        """The defaults, unsaved, until someone has set a policy."""
        return _policy_in_force()

    @property
    def version(self) -> int:
        return self.pk or 0

    @cached_property
    def catalogue(self) -> Catalogue:
        """The standard fields with the clinic's own, as they are now."""
        return Catalogue(FIELDS | {own.key: own.as_field() for own in _own_fields(None)})

    def field(self, name: str) -> Field:
        return FIELDS.get(name) or self.catalogue[name]

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds(**{field.name: getattr(self, field.name) for field in fields(Thresholds)})

    @property
    def units(self) -> dict[str, str]:
        e2 = dict.fromkeys(("baseline_e2_pg_ml", "e2_pg_ml", "trigger_e2_pg_ml"), self.e2_unit)
        progesterone = dict.fromkeys(("progesterone_ng_ml", "trigger_progesterone_ng_ml"), self.progesterone_unit)
        return {"amh_ng_ml": self.amh_unit, **e2, **progesterone}


@once_a_page
def _policy_in_force() -> Policy:
    return next(iter(_latest_policy(None)), None) or Policy()


@statements.records
def _latest_policy(_: Keys) -> models.QuerySet[Policy]:
    return Policy.objects.order_by("-pk")[:1]


@statements.records
def _own_fields(_: Keys) -> models.QuerySet[OwnField]:
    return OwnField.objects.order_by("pk")

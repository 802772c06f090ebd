"""Settling what waits."""

from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Q

from apps.clinic import audit
from apps.clinic.models import User
from apps.imports.actions import keep_upload
from apps.imports.mapping.document import Mapping
from apps.imports.models import Import
from apps.inbox.backlog import reopen
from apps.inbox.filing.attempts import save
from apps.inbox.filing.measurements import NEGATIVE, POSITIVE
from apps.inbox.models import Hold, Item, ItemQuerySet, LabCode, Status
from apps.patients.actions import register_patient
from apps.patients.forms import PatientForm
from apps.patients.models import Patient
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write

YES = "yes"
# What each hold can be answered with, and its button.
ANSWERS = {
    Hold.IDENTITY: {YES: "It is hers"},
    Hold.PRELIMINARY: {YES: "Use it now"},
    Hold.QUESTIONED: {YES: "It is right: file it"},
    Hold.CLASH: {YES: "Change her record"},
    Hold.PREGNANT: {POSITIVE: "Positive", NEGATIVE: "Negative"},
}


@clinical_write()
def answer(item: Item, question: str, given: str, *, by: User) -> Item:
    item = _as_shown(item, question, by)
    if given not in ANSWERS.get(Hold(item.hold), ()):
        raise Refused("That does not answer what is asked of this item.")
    _audit("answered", item, by, question=item.hold, answer=given)
    if item.hold != Hold.IDENTITY:
        item.answers = item.answers | {question: given}
        reopen(item)
        return item
    for each in [item, *_naming_the_same(item).filter(patient=item.patient, hold=Hold.IDENTITY)]:
        each.is_confirmed, each.settled_by = True, by
        reopen(each)
    return item


@clinical_write()
def assign(item: Item, question: str, clinic_id: str, *, by: User) -> Item:
    """Nothing is filed yet: the patient is read back, to be confirmed."""
    item = _as_shown(item, question, by)
    if item.hold not in (Hold.UNKNOWN_PATIENT, Hold.IDENTITY):
        raise Refused("It is known whose this is.")
    if not (patient := Patient.objects.with_id(clinic_id).first()):
        raise Refused(f'No patient has the ID "{clinic_id}".')
    for each in [item, *_naming_the_same(item).filter(hold=item.hold)]:
        each.patient, each.is_assigned, each.is_confirmed = patient, True, False
        reopen(each)
    _audit("assigned", item, by)
    return item


@clinical_write()
def register(item: Item, question: str, *, by: User) -> Item:
    item = _as_shown(item, question, by)
    values = {"version": 1, "clinic_id": next(iter(item.ids), ""), "name": item.name, "date_of_birth": item.born}
    form = PatientForm(values, Patient())
    if not form.is_valid():
        raise Refused("She cannot be registered from these details. Register her on the Patients page.")
    if doubts := list(form.unusual()):
        raise Refused(f"{doubts[0]} If so, register her on the Patients page. If not, give that ID here.")
    register_patient(form.details, by=by)
    reopen(item)
    return item


@clinical_write()
def set_aside(item: Item, question: str, *, by: User) -> Item:
    item = _as_shown(item, question, by)
    item.status = Status.DISMISSED
    save(item, by)
    _audit("set_aside", item, by)
    return item


@clinical_write()
def look_again(item: Item, *, by: User) -> Item:
    still = Item.objects.filter(pk=item.pk, status__in=[Status.WAITING, Status.DISMISSED], is_superseded=False)
    if not (now := still.first()):
        raise Refused("This has been settled meanwhile, or a later version has come.")
    now.settled_by = by
    reopen(now)
    return now


@clinical_write()
def map_code(code: LabCode, analyte: str, *, by: User) -> None:
    """Every result that has come under it is filed anew, so a wrong mapping leaves nothing behind."""
    code = LabCode.objects.get(pk=code.pk)
    if code.analyte != analyte:
        audit.record("lab_code.mapped", code, by=by, before={"analyte": code.analyte}, after={"analyte": analyte})
        LabCode.objects.filter(pk=code.pk).update(analyte=analyte)
        results = code.items.filter(is_superseded=False).exclude(status=Status.DISMISSED)
        results.update(status=Status.NEW, hold="", reason="", settled_by=None)


def hand_to_importer(sheet: Item, *, by: User) -> Import:
    """The sheet goes on waiting, and is taken in once its mapping has been saved by that import."""
    with default_storage.open(sheet.file.name) as file:
        name = sheet.file_name.rpartition(".")[0][:100] or "Inbox"
        return keep_upload(File(file, sheet.file_name), mapping=Mapping(), mapping_name=name, by=by)


def _as_shown(item: Item, question: str, by: User) -> Item:
    now = Item.objects.waiting().filter(pk=item.pk).first()
    if not now or now.question != question:
        raise Refused("This has changed, or been settled, since the page was opened. Nothing was done.")
    now.settled_by = by
    return now


def _naming_the_same(item: Item) -> ItemQuerySet:
    """A message's other results. With no ID there is nothing to tell them by."""
    alike = Item.objects.waiting().filter(id_key=item.id_key, name=item.name, born=item.born)
    return alike.exclude(Q(pk=item.pk) | Q(id_key=""))


def _audit(verb: str, item: Item, by: User, **after: str) -> None:
    audit.record(f"inbox.{verb}", item, by=by, kind=audit.Kind.FILE, patient_pk=item.patient_id, after=after)

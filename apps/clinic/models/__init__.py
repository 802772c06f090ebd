from apps.clinic.models.audit import AuditEvent
from apps.clinic.models.files import LooseFile
from apps.clinic.models.letterhead import Letterhead
from apps.clinic.models.own_fields import OwnField
from apps.clinic.models.policy import Policy
from apps.clinic.models.records import AppendOnly, Record, RecordQuerySet, Revision
from apps.clinic.models.users import Role, User

__all__ = [
    "AppendOnly",
    "AuditEvent",
    "Letterhead",
    "LooseFile",
    "OwnField",
    "Policy",
    "Record",
    "RecordQuerySet",
    "Revision",
    "Role",
    "User",
]

"""Which model answers a question, and changing that."""

import hashlib
import json
from functools import lru_cache
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Max, QuerySet

from apps.clinic import audit
from apps.clinic.models import User
from apps.learning.models import Activation, ModelVersion, UndoneImport
from apps.learning.own_features import key_own_features
from apps.learning.registry import QUESTIONS, Models, Question, Served
from ivf.errors import Refused
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys
from ivfclinic.plumbing.turns import clinical_write


def active_version(question: Question) -> ModelVersion | None:
    version = last_activated(question)
    return version if version and not version.retired else None


def last_activated(question: Question) -> ModelVersion | None:
    return _versions_in_use().get(question.name)


@once_a_page
def _versions_in_use() -> dict[str, ModelVersion]:
    return {version.question: version for version in _last_activated(None)}


@statements.records
def _last_activated(_: Keys) -> QuerySet[ModelVersion]:
    latest = Activation.objects.values("question").annotate(last=Max("pk")).values("last")
    return ModelVersion.objects.filter(activations__in=latest).defer("report")


def models_for(question: Question) -> Models:
    published = question.learner and question.learner.reference
    reference = Served(question.reference_name, published() if published else None)
    version = active_version(question)
    return Models(Served(version.name, load(version), version) if version else reference, reference)


def load(version: ModelVersion) -> Any:
    try:
        return _read(version.question, version.method, version.file.name, version.file_sha256)
    except (OSError, ValueError):
        raise Refused(
            f"The file of {version.name.lower()} is missing or damaged, so it gives no advice. "
            "An administrator can roll back or retrain on the Models page."
        ) from None


def objection(version: ModelVersion) -> str:
    """Why this version may not be activated, or blank. One that has served before may serve again."""
    if version.retired:
        return f"It has been retired. {version.retired} Train again."
    if UndoneImport.objects.filter(made__lte=version.revision, undone__gt=version.revision).exists():
        return "An import that it learnt from has been undone. Train again."
    if version.activations.exists():
        return ""
    if failed := [check.text for check in version.summary.candidate.checks if not check.passed]:
        return " ".join(failed)
    active = active_version(QUESTIONS[version.question])
    if active and active.method not in {rival.method for rival in version.summary.rivals} | {version.method}:
        return "It has not been compared with the model that is active now. Train again."
    return ""


@clinical_write()
def activate(question: Question, version: ModelVersion | None, *, by: User | None, seen: str = "") -> Activation:
    """Activate a version, or with `None` go back to the published figures. `seen` names the model that was in use."""
    previous = active_version(question)
    before, after = (each.name if each else question.reference_name for each in (previous, version))
    if seen and seen != before:
        raise Refused(f"Someone has just changed the model in use, so nothing was changed. In use now: {before}.")
    if version:
        if reason := objection(version):
            raise Refused(f"{version.name} cannot be activated. {reason}")
        _read.cache_clear()
        load(version)
    activation = Activation.objects.create(question=question.name, version=version, by=by)
    audit.record("model.activated", version, by=by, before={question.name: before}, after={question.name: after})
    return activation


def stored_model(path: str, sha256: str) -> dict[str, Any]:
    with default_storage.open(path) as file:
        content = file.read()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ValueError(path)
    stored: dict[str, Any] = json.loads(content)
    if stored.pop("format", 1) == 1:
        key_own_features(stored)
    return stored


@lru_cache(maxsize=8)
def _read(question: str, method: str, path: str, sha256: str) -> Any:
    if (learner := QUESTIONS[question].learner) is None:
        raise ValueError(path)
    return learner.load(method, stored_model(path, sha256))

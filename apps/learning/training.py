"""Trains a question on the clinic's records, and keeps the result as a version that is not yet active."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import msgspec
import numpy as np
from django.core.files.base import ContentFile
from django.utils import timezone

from apps.clinic import audit, files, revisions
from apps.clinic.models import Policy, User
from apps.embryos.models import Outcome, Transfer
from apps.jobs.actions import Progress, enqueue
from apps.jobs.models import Job, Queue
from apps.learning.cohort import Cohort, clinic_treatments, select_cohort
from apps.learning.models import ModelVersion
from apps.learning.registry import QUESTIONS, Question
from apps.learning.results import plain_number
from apps.learning.serving import active_version
from ivf.errors import Refused
from ivf.record.as_of import as_of
from ivf.record.catalogue import Catalogue
from ivf.record.dates import earliest_day
from ivf.validation.interface import CannotFit, Learner, Sample, column
from ivf.validation.trial import within
from ivfclinic.plumbing.collector import collector_paused
from ivfclinic.plumbing.turns import clinical_write

THOROUGH_REPEATS = 30


class CannotTrain(Refused):
    def __init__(self, reason: str, rows: int, left_out: Mapping[str, int]) -> None:
        super().__init__(reason)
        self.rows, self.left_out = rows, left_out


@clinical_write()
def start_training(question: Question, *, by: User, repeats: int | None = None) -> Job:
    """A second click joins the training that is under way."""
    audit.record("model.training_asked", by=by, after={"question": question.name})
    return running_training(question) or enqueue(
        training_job,
        queue=Queue.TRAINING,
        title=f"Training: {question.title}",
        by=by,
        name=question.name,
        repeats=repeats,
    )


def running_training(question: Question) -> Job | None:
    return Job.objects.under_way(training_job, name=question.name)


def training_job(job: Job, progress: Progress, name: str, repeats: int | None = None) -> str:
    version = ModelVersion.objects.filter(job=job).first() or train(
        QUESTIONS[name], progress, by=job.by, job=job, repeats=repeats
    )
    return version.get_absolute_url()


def train(
    question: Question, progress: Progress, *, by: User | None, job: Job | None = None, repeats: int | None = None
) -> ModelVersion:
    progress(0, "Reading the clinic's records")
    today = timezone.localdate()
    learner, sample, revision = _read_the_records(question, today)
    rows, active = len(sample.patients), active_version(question)
    try:
        report = replace(learner, repeats=repeats or learner.repeats).validate(
            sample, active.method if active else None, within(progress, 0.1, 0.9)
        )
    except CannotFit as reason:
        raise CannotTrain(f"It cannot be learnt. {reason}", rows, sample.left_out) from None
    progress(0.9, "Fitting on all the data")
    model = learner.fit(sample, report)

    content = json.dumps({"format": 2, **model.to_json()}, allow_nan=False).encode()
    version = ModelVersion(
        question=question.name,
        method=report.chosen,
        file=(name := files.new_name("models", ".json")),
        file_sha256=hashlib.sha256(content).hexdigest(),
        data_cutoff=today,
        data_sha256=_fingerprint(sample),
        revision=revision,
        rows_used=rows,
        outcomes_known=outcomes_known(),
        left_out=sample.left_out,
        input_ranges=model.ranges,
        report=msgspec.to_builtins(report, enc_hook=plain_number),
        by=by,
        job=job,
    )
    with files.stored({name: ContentFile(content)}), clinical_write():
        if job and (earlier := ModelVersion.objects.filter(job=job).first()):
            return earlier  # an attempt that was given up for dead has finished after all
        version.save()
        files.keep(name)
        audit.record("model.trained", version, by=by, after={"question": question.name, "rows": version.rows_used})
    return version


@collector_paused()
def _read_the_records(question: Question, today: date) -> tuple[Learner[Any], Sample, int]:
    """With the revision that they are of. Only the arrays are kept, which take far less memory than the records."""
    cohort, revision = _cohort(question, today)
    if question.learner is None or cohort.shortfall:
        raise CannotTrain(cohort.shortfall, len(cohort.rows), cohort.left_out)
    return question.learner, sample_of(cohort, question.learner, Policy.current().catalogue), revision


def _cohort(question: Question, today: date) -> tuple[Cohort, int]:
    """An import that comes or goes during the reading would be only half in it."""
    while True:
        revision = revisions.last_bulk_write()
        rows = clinic_treatments()
        if revision == revisions.last_bulk_write():
            return select_cohort(question, rows, today), revision


def outcomes_known() -> int:
    withdrawn = Transfer.objects.exclude(entered_in_error="")  # few, so this is quicker than a join
    return Outcome.objects.filter(Outcome.SCANNED).exclude(transfer__in=withdrawn).count()


def sample_of(cohort: Cohort, learner: Learner[Any], catalogue: Catalogue) -> Sample:
    starts: list[date | None] = [earliest_day(each.start_date) if each.start_date else None for each in cohort.rows]
    outcomes = {name for observed in cohort.observed for name in observed}
    return Sample(
        inputs=learner.tabulate([as_of(cohort.question.moment, each, catalogue) for each in cohort.rows]),
        observed={name: column(cohort.observed, name) for name in sorted(outcomes)},
        patients=np.unique([each.patient_id or "" for each in cohort.rows], return_inverse=True)[1],
        days=np.array([start.toordinal() if start else np.nan for start in starts]),
        left_out=cohort.left_out,
    )


def _fingerprint(sample: Sample) -> str:
    digest = hashlib.sha256()
    for values in (*sample.inputs.values(), *sample.observed.values()):
        digest.update(values.tobytes())
    return digest.hexdigest()

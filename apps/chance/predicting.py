"""The clinic's figures and the national one, for the consultation page and `predict` alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from apps.chance.results import Chances, National
from apps.clinic.models import Policy
from apps.learning.registry import Models, Served
from ivf.chance import coverage
from ivf.chance.candidates import FADING_YEARS
from ivf.chance.chain import ANSWERS, Chain, kind_of_cycle
from ivf.chance.national import Estimate, Woman, national
from ivf.chance.table import feature_fields, tabulate
from ivf.errors import Refused
from ivf.fitting.features import remarks
from ivf.record.alerts import MARKERS, Thresholds
from ivf.record.notes import Note, noted
from ivf.record.own import name_of
from ivf.record.treatment import Treatment

NO_MODEL = Served("No model", None)
NOT_FOR_FROZEN = "The national figure is for a new retrieval. For her frozen embryos, see the transfer plan."


@dataclass
class Reckoning:
    """An answer while it is put together. A chance is `None` where no model gives it."""

    served: Served[Chain | None]
    used: list[str]  # the inputs that it reads, known or not. One diagnosis is "diagnoses: male"
    national: Estimate | None = None
    pregnancy: float | None = None
    live_birth: float | None = None
    live_birth_per_retrieval: float | None = None  # the clinic's own
    is_frozen: bool = False
    no_figure: str = ""  # why there is none at all
    missing: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    poor_signs: list[str] = field(default_factory=list)  # that it does not allow for

    @property
    def is_the_clinics(self) -> bool:
        return self.served.version is not None

    @property
    def headline(self) -> float | None:
        """The figure nearest to what a couple is asking: a baby, and from everything that one retrieval gives."""
        return self.live_birth_per_retrieval or self.live_birth or (self.national and self.national.live_birth) or None

    def chances(self) -> Chances:
        per_retrieval, source = self._per_retrieval()
        return Chances(
            model=self.served.name,
            pregnancy=self.pregnancy,
            live_birth=self.live_birth,
            live_birth_per_retrieval=per_retrieval,
            per_retrieval_model=source,
            missing=self.missing,
            notes=self.notes,
            national=self._national(),
        )

    def _per_retrieval(self) -> tuple[float | None, str | None]:
        """The national figure stands in for a missing one, unless the clinic's first transfer alone beats it."""
        if self.live_birth_per_retrieval is not None:
            return self.live_birth_per_retrieval, self.served.name
        if self.is_frozen and self.is_the_clinics:
            return None, None
        if self.national and self.national.live_birth >= (self.live_birth or 0):
            return self.national.live_birth, self.national.source
        return None, None

    def _national(self) -> National:
        if self.national is None:
            return National(live_birth=None, declined=self.no_figure or NOT_FOR_FROZEN)
        return National(
            model=self.national.source,
            live_birth=self.national.live_birth,
            per=self.national.per,
            cumulative=self.national.cumulative,
            missing=[name for name in self.missing if name in self.national.inputs],
            notes=list(self.national.notes),
        )


def answer_file(
    treatments: Sequence[Treatment], models: Models[Chain | None], policy: Policy
) -> Iterator[Chances | Refused]:
    return (each if isinstance(each, Refused) else each.chances() for each in answer_all(treatments, models, policy))


def answer_all(
    treatments: Sequence[Treatment], models: Models[Chain | None], policy: Policy
) -> Iterator[Reckoning | Refused]:
    """Each row has its `alerts`. Who is covered is settled first, so that it is the same for every model."""
    thresholds = policy.thresholds
    bearing = [coverage.bearing_on_the_eggs(treatment) for treatment in treatments]
    answers = [_from_published(treatment, thresholds) for treatment in bearing]
    covered = [
        (treatment, answer)
        for treatment, answer in zip(bearing, answers, strict=True)
        if isinstance(answer, Reckoning) and not answer.no_figure
    ]
    if covered and (chain := models.active.model):
        _add_the_clinics(covered, chain, models.active, policy)

    for given, treatment, answer in zip(treatments, bearing, answers, strict=True):
        if isinstance(answer, Refused):
            yield answer
        elif answer.headline is None and not answer.no_figure:
            yield Refused(" ".join([*map(str, answer.notes), NOT_FOR_FROZEN]))
        else:
            _add_remarks(answer, given, treatment, thresholds)
            yield answer


def _from_published(treatment: Treatment, thresholds: Thresholds) -> Reckoning | Refused:
    is_frozen = treatment.cycle_type == "frozen"
    try:
        coverage.require_covered_cycle(treatment)
        coverage.require_undoubted_egg_age(treatment)
        if reason := coverage.failing_reserve(treatment, thresholds):
            return Reckoning(
                NO_MODEL, ["age", "egg_source", *MARKERS], no_figure=reason, notes=[Note("very_low_reserve", reason)]
            )
        if not coverage.is_for_a_new_cycle(treatment):
            coverage.require_covered_age(treatment)
            by_her_age = ["age"] if treatment.work_up.egg_age is None else []
            return Reckoning(NO_MODEL, ["egg_source", "egg_age", *by_her_age], is_frozen=is_frozen)
        estimate = national(Woman.of(treatment))
    except Refused as refusal:
        return refusal.with_traceback(None)  # which would keep every row alive
    used = [*estimate.inputs, *(f"diagnoses: {each}" for each in estimate.diagnoses)]
    return Reckoning(
        Served(estimate.source, None),
        used,
        estimate,
        is_frozen=is_frozen,
        notes=noted("national_limits", estimate.notes),
    )


def _add_the_clinics(
    covered: Sequence[tuple[Treatment, Reckoning]], chain: Chain, served: Served[Chain | None], policy: Policy
) -> None:
    table = tabulate([treatment for treatment, _ in covered], policy.catalogue)
    predicted = chain.predict(table)
    figures = zip(*(predicted[name].tolist() for name in ANSWERS), strict=True)
    _, unlike = remarks(chain.features, table, feature_fields(policy.catalogue))
    is_beyond = table["egg_age"] >= chain.links[chain.first_step].model.oldest + FADING_YEARS
    used = [name for name in chain.features.names if name.split(":")[0] in policy.catalogue]

    for (treatment, answer), hers, notes, beyond in zip(covered, figures, unlike, is_beyond, strict=True):
        if coverage.has_frozen_eggs(treatment):
            answer.notes.insert(0, Note("not_covered", "The clinic's model does not cover frozen eggs."))
            continue
        kind = kind_of_cycle(frozen=answer.is_frozen, donor=treatment.has_donor_eggs)
        if kind not in chain.kinds:
            answer.notes.insert(0, Note("too_few_seen", f"The clinic's model has seen too few {kind} cycles."))
            continue
        answer.served = served
        answer.pregnancy, answer.live_birth, answer.live_birth_per_retrieval = (
            None if math.isnan(figure) else figure for figure in hers
        )
        answer.used += used if treatment.is_stimulated else [name for name in used if not coverage.is_of_reserve(name)]
        answer.notes += noted("unlike_training", notes)
        if beyond:
            text = "The clinic has seen few cycles near this age, so this rests on published figures."
            answer.notes.append(Note("few_at_this_age", text))


@lru_cache(maxsize=1024)
def fields_behind(features: tuple[str, ...]) -> tuple[str, ...]:
    """Each once. A diagnosis is a feature of its own."""
    return tuple(dict.fromkeys(name.split(":")[0] for name in features))


def _add_remarks(answer: Reckoning, given: Treatment, treatment: Treatment, thresholds: Thresholds) -> None:
    answer.notes += coverage.doubts(treatment, thresholds)
    if answer.no_figure:
        return
    fields = fields_behind(tuple(answer.used))
    answer.missing = [name_of(name) for name in fields if not given.has(name) and not treatment.has(name)]
    answer.poor_signs = coverage.not_allowed_for(treatment, given.alerts, answer.used, thresholds)
    if answer.poor_signs:
        text = f"Her chance may be lower, since this does not allow for: {'; '.join(answer.poor_signs)}."
        answer.notes.append(Note("poor_signs", text))

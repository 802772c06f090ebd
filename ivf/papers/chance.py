"""The chance's learner with SERA and its rivals beside it, RIMARC's rules, and SERA at other sizes of neighbourhood."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ivf.chance.learner import ChanceLearner
from ivf.chance.report import ChanceReport, Neighbourhood, ReadableRule, RuleRange
from ivf.chance.table import feature_names
from ivf.fitting.features import Feature, Features
from ivf.papers import ROWS_FOR_THE_OTHERS, ROWS_FOR_TREES
from ivf.papers.comparisons import NEIGHBOURHOODS, MonotoneXGBoost, NaiveBayes, RandomForest, Sera, least_bin
from ivf.papers.ranking import SMOOTHING, Rule, learn_rule, weight_by_chance
from ivf.record.values import plain
from ivf.validation.chances import ChanceTrial
from ivf.validation.folds import HeldOut
from ivf.validation.interface import Sample
from ivf.validation.metrics import accuracy, auc
from ivf.validation.trial import Contestant

COMPARISONS = (
    Contestant.compared(Sera, ROWS_FOR_THE_OTHERS),
    Contestant.compared(NaiveBayes, ROWS_FOR_THE_OTHERS),
    Contestant.compared(RandomForest, ROWS_FOR_TREES),
    Contestant.compared(MonotoneXGBoost, ROWS_FOR_TREES),
)


@dataclass(frozen=True, kw_only=True)
class ChanceBesidePapers(ChanceLearner):
    comparisons: tuple[Contestant, ...] = COMPARISONS

    def with_papers(self, report: ChanceReport, trial: ChanceTrial) -> ChanceReport:
        offered = list(feature_names(trial.sample.inputs))
        features = Features.of(trial.sample.inputs, offered)
        return replace(
            report,
            rules=sorted(_rules(features, trial.sample), key=lambda rule: (rule.could_be_noise, -rule.weight)),
            unused=[name for name in offered if name not in features.names],
            sera_against_k=_sera_against_k(trial.tested[Sera.name]) if Sera.name in trial.tested else [],
        )


def _rules(features: Features, sample: Sample) -> Iterator[ReadableRule]:
    matrix, outcome = features.matrix(sample.inputs), sample.observed["success"]
    smallest = least_bin(len(outcome))
    for feature, column in zip(features, matrix.T, strict=True):
        categorical = bool(feature.categories)
        rule = learn_rule(column, outcome, categorical=categorical, least_bin=smallest, smoothing=SMOOTHING)
        noise = weight_by_chance(column, outcome, categorical=categorical, least_bin=smallest)
        counted = zip(_range_names(feature, rule), rule.counts, rule.successes, strict=True)
        ranges = [RuleRange(name, count, wins / count) for name, count, wins in counted]
        yield ReadableRule(feature.name, rule.weight, rule.weight <= noise, ranges)


def _sera_against_k(held: HeldOut) -> list[Neighbourhood]:
    (sample, predicted, folds), found = held, []
    for k in NEIGHBOURHOODS:
        observed, chances = sample.observed["success"], predicted[str(k)]
        area = auc(observed, chances, folds)
        found.append(Neighbourhood(k, area[0] if area else None, accuracy(observed, chances)))
    return found


def _range_names(feature: Feature, rule: Rule) -> list[str]:
    if feature.categories:
        return [feature.categories[int(code)] for code in rule.categories]
    if not rule.cuts:
        return ["any value"]
    cuts = [plain(cut) for cut in rule.cuts]
    return [f"up to {cuts[0]}", *(f"{low} to {high}" for low, high in pairwise(cuts)), f"over {cuts[-1]}"]

"""The normalised mean impact value (NMIV) of each input, beside its correlation with the yield."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ivf.fitting.features import Features
from ivf.validation.interface import Array, Table
from ivf.validation.metrics import pearson


@dataclass(frozen=True)
class Impact:
    name: str
    miv: float
    r: float
    switch: str = ""  # for a category, the two that were switched
    nmiv: float = 0


def impacts(predict: Callable[[Table], Table], features: Features, inputs: Table, oocytes: Array) -> list[Impact]:
    """A number is moved 10% up and down. A category's code has no 10%, so the two that differ most are switched."""

    def mean_with(name: str, values: Array) -> float:
        return float(np.nanmean(predict({**inputs, name: values})["oocytes"]))

    found = []
    for feature in features:
        values = inputs[feature.name]
        if feature.categories:
            means = {each: mean_with(feature.name, np.full(len(values), each)) for each in feature.categories}
            ranked = sorted(means, key=means.__getitem__)
            first, second = sorted([ranked[0], ranked[-1]])
            pair = np.select([values == first, values == second], [0, 1], np.nan)
            change = means[second] - means[first]
            found.append(Impact(feature.name, change, pearson(pair, oocytes), f"{second} against {first}"))
        else:
            change = mean_with(feature.name, values * 1.1) - mean_with(feature.name, values * 0.9)
            found.append(Impact(feature.name, change, pearson(values, oocytes)))
    largest = max((abs(each.miv) for each in found), default=0) or 1
    return sorted((replace(each, nmiv=each.miv / largest) for each in found), key=lambda each: -abs(each.nmiv))

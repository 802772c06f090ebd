"""From a table of numbers and words to a matrix, in which NaN is missing and a category is its code."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ivf.record.catalogue import Field
from ivf.record.own import name_of
from ivf.record.values import plain
from ivf.validation.interface import Array, Table

LEAST_KNOWN = 20
LEAST_IN_A_CATEGORY = 5
STAND_INS = (np.arange(9) + 0.5) / 9  # quantiles


class Feature(NamedTuple):
    name: str
    categories: Sequence[str]  # none for a number
    typical: Sequence[float]  # evenly spaced quantiles, which stand in for it when asking what difference it makes
    span: Sequence[float]

    def encode(self, values: Array) -> Array:
        """A category that was not seen in training is missing."""
        if not self.categories:
            return values
        return np.select([values == category for category in self.categories], range(len(self.categories)), np.nan)


class Features(tuple[Feature, ...]):
    @classmethod
    def of(cls, table: Table, names: Iterable[str]) -> Self:
        """Those of the named columns that there is something to learn from: neither constant nor nearly empty."""
        found = []
        for name in names:
            values, categories = table[name], []
            if values.dtype.kind == "U":
                counts = _count_words(values)
                categories = sorted(word for word, count in counts.items() if word and count >= LEAST_IN_A_CATEGORY)
                known = np.repeat(np.arange(len(categories), dtype=float), [counts[word] for word in categories])
            else:
                known = np.sort(values[~np.isnan(values)])
            if len(known) >= LEAST_KNOWN and known[0] < known[-1]:
                typical = known[np.rint(STAND_INS * (len(known) - 1)).astype(int)]
                found.append(Feature(name, categories, typical.tolist(), [float(known[0]), float(known[-1])]))
        return cls(found)

    @classmethod
    def from_json(cls, stored: Iterable[Sequence[Any]]) -> Self:
        return cls(map(Feature._make, stored))

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self]

    @property
    def categorical(self) -> list[int]:
        return [position for position, feature in enumerate(self) if feature.categories]

    @property
    def ranges(self) -> Mapping[str, Sequence[float]]:
        return {feature.name: feature.span for feature in self if not feature.categories}

    def matrix(self, table: Table) -> Array:
        """A column that the table no longer has, such as a retired field, is missing."""
        matrix = np.full((len(table["age"]), len(self)), np.nan, order="F")
        for position, feature in enumerate(self):
            if feature.name in table:
                matrix[:, position] = feature.encode(table[feature.name])
        return matrix

    def one_hot(self, matrix: Array) -> Array:
        """With a column for each category, or one column where there are only two."""
        columns = []
        for feature, values in zip(self, matrix.T, strict=True):
            if len(feature.categories) > 2:
                columns += [
                    np.where(np.isnan(values), np.nan, values == code) for code in range(len(feature.categories))
                ]
            else:
                columns.append(values)
        return np.column_stack(columns)

    @property
    def one_hot_names(self) -> list[str]:
        return [f.name for f in self for _ in range(len(f.categories) if len(f.categories) > 2 else 1)]


def _count_words(values: Array) -> dict[str, int]:
    """A column has few distinct words, so a pass for each is several times as quick as sorting it."""
    counts = {}
    while len(values):
        others = values[values != values[0]]
        counts[str(values[0])], values = len(values) - len(others), others
    return counts


def remarks(features: Features, table: Table, fields: Iterable[Field]) -> tuple[list[list[str]], list[list[str]]]:
    """For each row: the model's inputs that are missing, and notes on those that are unlike any that it has seen."""
    labels = {field.name: field.label for field in fields}
    missing: list[dict[str, None]] = [{} for _ in table["age"]]
    notes: list[list[str]] = [[] for _ in table["age"]]
    for feature, values in zip(features, features.matrix(table).T, strict=True):
        if feature.name not in labels:
            for each in notes:
                each.append(
                    f"The model uses {name_of(feature.name)}, which is no longer offered to it. It should be retrained."
                )
            continue
        given = table[feature.name] != "" if feature.categories and feature.name in table else ~np.isnan(values)
        for row in np.flatnonzero(~given):
            missing[row][name_of(feature.name.split(":")[0])] = None
        for row in np.flatnonzero(given & np.isnan(values)):
            notes[row].append(
                f'{labels[feature.name]}: the model has not seen "{table[feature.name][row]}", and takes it as missing.'
            )
        low, high = feature.span
        for row in np.flatnonzero((values < low) | (values > high)):
            notes[row].append(
                f"{labels[feature.name]} is outside what the model has seen ({plain(low)} to {plain(high)})."
            )
    return [list(names) for names in missing], notes

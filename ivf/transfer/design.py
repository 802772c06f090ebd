"""The value of every term on every row. An unknown value is taken as typical, and adds to the doubt."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ivf.transfer.terms import TERMS, Part, Source, Term
from ivf.validation.interface import Array, Table

LEAST_TO_LEARN_A_TERM = 30

PARTS = {part: np.flatnonzero([term.part is part for term in TERMS]) for part in Part}
TERMS_OF = {part: [term for term in TERMS if term.part is part] for part in Part}
FOR_EACH_EMBRYO = (Part.EMBRYO, Part.BIRTH)


class Typical(NamedTuple):
    mean: float
    variance: float


class Design(NamedTuple):
    """Rows × terms, or rows × embryos × terms. `variances` is 0 wherever the value is known."""

    values: Array
    variances: Array


def typical_values(table: Table) -> dict[str, Typical]:
    """For each term that this data records often enough to learn."""
    typical = {}
    for term in TERMS:
        if term.name == "birth: twins":
            typical[term.name] = Typical(0, 0)
            continue
        values = _values(term, table)
        known = ~np.isnan(values) & _applies(term, table)
        if term.part in FOR_EACH_EMBRYO:
            known = known & table["present"]
        values = np.broadcast_to(values, known.shape)[known]
        if len(values) >= LEAST_TO_LEARN_A_TERM and (term.source is not Source.CLINIC or np.ptp(values) > 0):
            typical[term.name] = Typical(float(values.mean()), float(values.var()))
    return typical


def design(table: Table, typical: Mapping[str, Typical], parts: Iterable[Part] = Part) -> dict[Part, Design]:
    """A term that is not in `typical` is not in use, and is 0 throughout."""
    return {part: _design(table, typical, part) for part in parts}


def _design(table: Table, typical: Mapping[str, Typical], part: Part) -> Design:
    terms = TERMS_OF[part]
    shape = table["present"].shape if part in FOR_EACH_EMBRYO else table["age"].shape
    values, variances = np.zeros((2, len(terms), *shape))
    for position, term in enumerate(terms):
        if term.name in typical:
            values[position] = _values(term, table)
            if term.fresh_only:
                values[position, table["frozen"]] = 0
    unknown = np.isnan(values)
    for position in np.flatnonzero(unknown.reshape(len(terms), -1).any(axis=1)).tolist():
        rows = position, unknown[position]
        values[rows], variances[rows] = typical[terms[position].name]
    return Design(np.ascontiguousarray(np.moveaxis(values, 0, -1)), np.moveaxis(variances, 0, -1))


def unknown_terms(table: Table, typical: Mapping[str, Typical]) -> Iterator[tuple[Term, Array]]:
    """Each term in use that reads a field, with the rows that lack it."""
    for term in TERMS:
        if term.field and term.name in typical:
            unknown = np.isnan(_values(term, table)) & _applies(term, table)
            yield term, unknown.reshape(len(unknown), -1).max(axis=1)


def _values(term: Term, table: Table) -> Array:
    return _for_part(term, term.value(table).astype(float))


def _applies(term: Term, table: Table) -> Array:
    return _for_part(term, ~table["frozen"] if term.fresh_only else np.ones(len(table["age"]), bool))


def _for_part(term: Term, values: Array) -> Array:
    """A cycle's value holds for each of its embryos."""
    return values[:, None] if term.part in FOR_EACH_EMBRYO and values.ndim == 1 else values

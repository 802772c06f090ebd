"""The embryo-uterus model with covariates: the reference version, and a clinic's version that starts from it."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ivf.transfer.design import LEAST_TO_LEARN_A_TERM, PARTS, Design, Typical, design, typical_values
from ivf.transfer.outcomes import Draws, Outlook, outcomes, three_or_more
from ivf.transfer.table import NUMBERS
from ivf.transfer.terms import TERMS, Part, Source
from ivf.validation.interface import Array, Table, expit, take

REFERENCE_FILE = Path(__file__).with_name("reference.json")

DRAWS = 400
LEAST_TO_KNOW_A_POPULATION = 10
# The spread of log odds among embryos that no published figure fits, and for eggs of unknown age.
UNRATED_SD = 0.35
UNKNOWN_EGG_AGE_SD = 0.2
TYPICAL_GRADE_SD = 0.2  # for a clinic that has recorded no grades: which of them is typical there?
HELD_SD, DIVISION_SD = 0.07, 0.45  # of viability, where a clinic has no double transfers
# Identical twins among single-embryo pregnancies (Kanter 2015).
SPLITS_AT_CLEAVAGE, SPLITS_AS_BLASTOCYST = 0.017, 0.025

LEEWAYS = np.array([term.leeway for term in TERMS])
BOUNDS = np.array([term.lowest for term in TERMS]), np.array([term.highest for term in TERMS])
NAMES = [term.name for term in TERMS]
TWINS_BORN = NAMES.index("birth: twins")


def populations(table: Table) -> dict[str, Array]:
    """The rows in each group that a model must have seen before it may answer for that group."""
    staged = table["present"] & ~table["stage_unknown"]
    return {
        "own eggs": ~table["donor"],
        "donor eggs": table["donor"],
        "fresh embryos": ~table["frozen"],
        "frozen embryos": table["frozen"],
        "cleavage-stage embryos": (staged & (table["cleavage"] > 0.5)).max(axis=1),
        "blastocysts": (staged & (table["cleavage"] < 0.5)).max(axis=1),
        "euploid embryos": table["euploid"].max(axis=1) > 0,
    }


@dataclass(frozen=True, eq=False)
class EmbryoUterus:
    name: ClassVar[str] = "embryo_uterus"
    label: ClassVar[str] = "Embryo-uterus model"

    coefficients: Array
    covariance: Array
    typical: Mapping[str, Typical]  # for each term in use
    ranges: Mapping[str, Sequence[float]]
    seen: Mapping[str, int]  # the number of transfers in each population

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> "EmbryoUterus":
        after_two = (inputs["chosen_for_two"] * observed["pregnancy"]).sum()
        has_doubles = after_two >= min(LEAST_TO_LEARN_A_TERM, observed["pregnancy"].sum() / 20)
        return (
            reference().updated(inputs, observed) if has_doubles else reference().updated_from_singles(inputs, observed)
        )

    def updated_from_singles(self, inputs: Table, observed: Table) -> Self:
        """Single transfers show only receptivity times viability, and twin risk turns on how that divides.

        So the mean viability is held near this model's, and the clinic's overall level is put down to the uterus.
        Then the doubt about the division is put back, and widened.
        """
        uterus, embryo = (np.array(NAMES) == f"{part}: baseline" for part in ("uterus", "embryo"))
        mean_embryo = np.zeros(len(TERMS))
        mean_embryo[PARTS[Part.EMBRYO]] = self.design(inputs)[Part.EMBRYO].values[inputs["present"]].mean(axis=0)
        precision = np.linalg.inv(self.covariance + np.diag(uterus)) + np.outer(mean_embryo, mean_embryo) / HELD_SD**2
        model = replace(self, covariance=np.linalg.inv(precision)).updated(inputs, observed)

        outlook = model.outlook(inputs)
        exchange = min(3, (1 - outlook.viable[inputs["present"]].mean()) / (1 - outlook.receptive.mean()))
        same_pregnancies = DIVISION_SD * (embryo - exchange * uterus)
        return replace(model, covariance=model.covariance + np.outer(same_pregnancies, same_pregnancies))

    def updated(self, inputs: Table, observed: Table) -> Self:
        """With this model as the prior. What the data does not record keeps this model's value."""
        from ivf.transfer import fitting  # SciPy is slow to import, and advice does not need it

        typical = {**self.typical, **typical_values(inputs)}
        rows = design({**inputs, "twin_pregnancy": observed["heartbeats"] > 1}, typical)
        present, followed = inputs["present"], ~np.isnan(observed["births_per_pregnancy"])
        births = (rows[Part.BIRTH].values * present[..., None]).sum(axis=1) / present.sum(axis=1, keepdims=True)
        implantation = fitting.embryo_uterus(
            rows[Part.UTERUS].values, rows[Part.EMBRYO].values, present, identical_twinning(inputs)
        )
        blocks = [
            (np.r_[PARTS[Part.UTERUS], PARTS[Part.EMBRYO]], implantation, np.minimum(observed["heartbeats"], 2)),
            (PARTS[Part.BIRTH], fitting.logistic(births[followed]), observed["births_per_pregnancy"][followed]),
            (PARTS[Part.TWO], fitting.logistic(rows[Part.TWO].values), inputs["chosen_for_two"]),
        ]
        coefficients, covariance = self.coefficients.copy(), self.covariance.copy()
        for terms, likelihood, outcome in blocks:
            square = np.ix_(terms, terms)
            prior = fitting.Normal(coefficients[terms], covariance[square] + np.diag(LEEWAYS[terms] ** 2))
            bounds = BOUNDS[0][terms], BOUNDS[1][terms]
            coefficients[terms], covariance[square] = fitting.posterior(likelihood, outcome, prior, bounds)
        narrower = np.sqrt(np.minimum(1, self.covariance.diagonal() / covariance.diagonal()))
        covariance *= np.outer(narrower, narrower)  # takes back the leeway that the data has not used up
        seen = {name: int(members.sum()) for name, members in populations(inputs).items()}
        seen["graded embryos"] = int((present & (inputs["unrated"] == 0)).sum())
        return type(self)(coefficients, covariance, typical, _ranges(inputs), seen)

    def predict(self, inputs: Table) -> Table:
        """For transfers already chosen. Those of a population that it never saw are left to the reference."""
        outlook = self.outlook(inputs)
        predicted = outcomes(outlook)._asdict() | {"triplets": three_or_more(outlook)}
        predicted["births_per_pregnancy"] = predicted["live_birth"] / predicted["pregnancy"]
        unseen = self.unseen(inputs) != ""
        if unseen.any() and self is not reference():
            for name, values in reference().predict(take(inputs, unseen)).items():
                predicted[name][unseen] = values
        return predicted

    def unseen(self, table: Table) -> Array:
        """For each row, the name of a population that it belongs to and this model does not know, or blank."""
        names = np.full(len(table["age"]), "", object)
        for name, members in populations(table).items():
            if self.seen[name] < LEAST_TO_KNOW_A_POPULATION:
                names[members] = name
        return names

    def rating(self, table: Table, uncertain: Collection[Part] = ()) -> Draws:
        """For planning. Draws are dear, so only the `uncertain` parts have any beside the best estimate."""
        rows, present = self.design(table), table["present"]
        doubts = UNRATED_SD**2 * table["unrated"] + UNKNOWN_EGG_AGE_SD**2 * table["egg_age_unknown"]
        if self is not reference() and self.seen["graded embryos"] < LEAST_TO_LEARN_A_TERM:
            doubts = doubts + TYPICAL_GRADE_SD**2

        def draws_for(part: Part) -> tuple[Array, Array]:
            draws, noise = self._draws
            count = len(draws) if part in uncertain else 1
            return draws[:count], noise[:count, list(Part).index(part)]

        def log_odds(part: Part, where: Array | slice, doubt: Array | float = 0) -> Array:
            (draws, noise), terms = draws_for(part), PARTS[part]
            spread = np.sqrt(rows[part].variances[where] @ self.coefficients[terms] ** 2 + doubt)
            # Siblings share one draw of noise, so that their order cannot matter.
            return (np.c_[rows[part].values[where], spread] @ np.c_[draws[:, terms], noise].T).T

        born = log_odds(Part.BIRTH, present)
        return Draws(
            receptive=expit(log_odds(Part.UTERUS, slice(None)))[:, np.nonzero(present)[0]],
            viable=expit(log_odds(Part.EMBRYO, present, doubts[present])),
            splits=identical_twinning(table)[present],
            born_if_one=expit(born),
            born_if_more=expit(born + draws_for(Part.BIRTH)[0][:, [TWINS_BORN]]),
        )

    def merit(self, table: Table) -> Array:
        """That of the `rating`, where only the order of the embryos is wanted."""
        rows = design(table, self.typical, [Part.EMBRYO])[Part.EMBRYO]
        return expit(rows.values[table["present"]] @ self.coefficients[PARTS[Part.EMBRYO]])

    def share_given_two(self, table: Table) -> Array:
        return expit(design(table, self.typical, [Part.TWO])[Part.TWO].values @ self.coefficients[PARTS[Part.TWO]])

    def design(self, table: Table) -> dict[Part, Design]:
        """Before the choice, "chosen for two" is the share of patients like her who were given two."""
        table = {**table, "twin_pregnancy": np.zeros(len(table["age"]))}
        if "chosen_for_two" not in table:
            table["chosen_for_two"] = self.share_given_two(table)
        return design(table, self.typical, [Part.UTERUS, Part.EMBRYO, Part.BIRTH])

    def outlook(self, table: Table) -> Outlook:
        log_odds = {part: rows.values @ self.coefficients[PARTS[part]] for part, rows in self.design(table).items()}
        return Outlook(
            receptive=expit(log_odds[Part.UTERUS]),
            viable=expit(log_odds[Part.EMBRYO]) * table["present"],
            splits=identical_twinning(table),
            born_if_one=expit(log_odds[Part.BIRTH]),
            born_if_more=expit(log_odds[Part.BIRTH] + self.coefficients[TWINS_BORN]),
        )

    @cached_property
    def _draws(self) -> tuple[Array, Array]:
        """Seeded and mirrored, so that the same inputs always give the same, centred range."""
        half = np.random.default_rng(0).standard_normal((DRAWS // 2, len(TERMS) + len(Part)))
        normal = np.vstack([np.zeros(half.shape[1]), half / half.std(axis=0), -half / half.std(axis=0)])
        draws = self.coefficients + normal[:, : len(TERMS)] @ np.linalg.cholesky(self.covariance).T
        return draws, normal[:, len(TERMS) :]

    def to_json(self) -> dict[str, Any]:
        return {
            "coefficients": dict(zip(NAMES, self.coefficients.tolist(), strict=True)),
            "typical": self.typical,
            "ranges": self.ranges,
            "seen": self.seen,
            "covariance": self.covariance.tolist(),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Terms are matched by name. A published effect that the model has not learnt has the reference's value."""
        positions = [NAMES.index(name) for name in stored["coefficients"]]
        coefficients, covariance = np.zeros(len(TERMS)), np.eye(len(TERMS))
        coefficients[positions] = list(stored["coefficients"].values())
        covariance[np.ix_(positions, positions)] = stored["covariance"]
        typical = {name: Typical(*values) for name, values in stored["typical"].items()}
        for at, term in enumerate(TERMS):
            if term.source is Source.PUBLISHED and term.name not in typical:
                coefficients[at], typical[term.name] = reference().coefficients[at], reference().typical[term.name]
                covariance[at, :] = covariance[:, at] = 0
                covariance[at, at] = reference().covariance[at, at]
        return cls(np.clip(coefficients, *BOUNDS), covariance, typical, stored["ranges"], stored["seen"])


@cache
def reference() -> EmbryoUterus:
    return EmbryoUterus.from_json(json.loads(REFERENCE_FILE.read_bytes()))


def identical_twinning(table: Table) -> Array:
    return np.where(table["cleavage"] > 0.5, SPLITS_AT_CLEAVAGE, SPLITS_AS_BLASTOCYST)


def _ranges(table: Table) -> dict[str, list[float]]:
    columns = {name: table[name] for name in NUMBERS} | {"egg_age": table["egg_age"][table["present"]]}
    return {
        name: [float(np.nanmin(values)), float(np.nanmax(values))]
        for name, values in columns.items()
        if not np.isnan(values).all()
    }

"""Simulated patients whose true chances are known. None of the figures here describes a real clinic."""

import csv
import io
import math
import random
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple, TypedDict

from ivf.record.catalogue import DIAGNOSES, FIELDS


class Embryo(NamedTuple):
    grade: str
    quality: float  # added to the log odds of being viable
    shared: float = 0


class Cells(TypedDict, total=False):
    """As they are written in a history file, where `None` is a blank."""

    patient_id: str
    cycle_id: str
    source_cycle_id: str
    start_date: date
    cycle_type: str
    age: float
    egg_source: str
    egg_age: float | None
    previous_cycles: int
    previous_births: int
    previous_pregnancies: int
    diagnoses: str
    smoker: str
    partner_age: int
    bmi: float
    weight_kg: int
    amh_ng_ml: float
    afc: int
    protocol: str
    starting_dose_iu: float
    total_dose_iu: float
    stimulation_days: int
    cancelled: str
    trigger_e2_pg_ml: int | None
    oocytes: int
    mature_oocytes: int
    fertilised: int
    insemination: str
    embryos_frozen: int | None
    endometrium_mm: float
    transfer_day: int | None
    embryos_transferred: int
    embryo_grades: str
    heartbeats: int
    live_births: int | None


class Simulated(NamedTuple):
    """A row of a history file, with the truth about its transfer."""

    cells: Cells
    pregnancy: float = 0
    twins: float = 0


def _logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@dataclass
class SimulatedClinic:
    """`receptive` and `viable` are the log odds for a young woman's typical blastocyst."""

    seed: int = 0
    receptive: float = 1.1
    viable: float = 0.55
    given_two: float = -1.0
    splitting: float = 0.02
    frailty: float = 0  # the SD of what sibling embryos share and no grade shows

    def __post_init__(self) -> None:
        self.random = random.Random(self.seed)

    def cycles(self, today: date, years: int = 5) -> Iterator[Simulated]:
        """Without end: one patient's cycles after another's."""
        for number in range(1, 10**6):
            start = today - timedelta(days=self.random.randint(70, 365 * years))
            for order, cycle in enumerate(self._patient(start, today), 1):
                cycle.cells.update({"patient_id": f"SIM{number:05}", "cycle_id": f"SIM{number:05}-{order}"})
                if "source_cycle_id" in cycle.cells:
                    cycle.cells["source_cycle_id"] = f"SIM{number:05}-1"
                yield cycle

    def _patient(self, start: date, today: date) -> Iterator[Simulated]:
        draw = self.random
        age = round(min(46, max(22, draw.gauss(35.5, 4.5))), 1)
        donor = draw.random() < (0.35 if age > 42 else 0.03)
        egg_age = draw.randint(21, 31) if donor else age
        reserve = draw.gauss(0.8 - 0.09 * (egg_age - 33), 0.7)
        patient: Cells = {
            "age": age,
            "egg_source": "donor" if donor else "own",
            "egg_age": egg_age if donor else None,
            "previous_cycles": draw.choices([0, 1, 2, 3], [6, 2, 1, 1])[0],
            "previous_births": (births := int(draw.random() < 0.2)),
            "previous_pregnancies": births + (draw.random() < 0.25),
            "diagnoses": draw.choice(list(DIAGNOSES)),
            "smoker": draw.choices(["no", "yes"], [6, 1])[0],
            "partner_age": round(max(20, age + draw.gauss(2, 4))),
        }
        fresh: Cells = {**patient, **self._stimulation(reserve, donor), "start_date": start, "cycle_type": "fresh"}
        uterus = (
            draw.gauss(0.55, 0.5) + 0.7 * births - 0.35 * patient["previous_cycles"] - 0.15 * max(0, fresh["bmi"] - 26)
        )
        uterus -= 0.9 * (patient["diagnoses"] == "uterine") + 0.8 * (patient["smoker"] == "yes")
        embryos = [] if "cancelled" in fresh else self._culture(fresh)
        stored = yield from self._transfer(fresh, embryos, egg_age, uterus, today)
        retrieved = start
        while stored and (start := start + timedelta(days=draw.randint(60, 120))) < today - timedelta(days=70):
            patient["previous_cycles"] += 1
            frozen = patient | {"start_date": start, "cycle_type": "frozen", "source_cycle_id": ""}
            frozen["age"] = round(age + (start - retrieved).days / 365, 1)
            frozen["transfer_day"] = fresh["transfer_day"]
            stored = yield from self._transfer(frozen, stored, egg_age, uterus, today)

    def _stimulation(self, reserve: float, donor: bool) -> Cells:
        draw = self.random
        dose = 300 if reserve < 0.1 else 225 if reserve < 0.7 else 150 if reserve < 1.5 else 112.5
        oocytes = min(45, round(draw.gammavariate(7, math.exp(2 + 0.55 * reserve) * min(1, 0.4 + dose / 330) / 7)))
        days, bmi = draw.randint(8, 13), round(min(42, max(17.5, draw.gauss(25, 4))), 1)
        cells: Cells = {"bmi": bmi, "weight_kg": round(bmi * draw.gauss(1.66, 0.05) ** 2)}
        if not donor:
            cells |= {
                "amh_ng_ml": round(min(15, math.exp(reserve + draw.gauss(0, 0.25))), 2),
                "afc": min(60, round(math.exp(2.1 + 0.55 * reserve + draw.gauss(0, 0.2)))),
                "protocol": draw.choices(["antagonist", "long agonist"], [4, 1])[0],
                "starting_dose_iu": dose,
                "total_dose_iu": dose * days,
                "stimulation_days": days,
            }
        if oocytes < 2:
            return cells | {"cancelled": "poor_response"}
        mature = sum(draw.random() < 0.8 for _ in range(oocytes))
        return cells | {
            "trigger_e2_pg_ml": None if donor else min(9900, round(oocytes * draw.lognormvariate(5.3, 0.3))),
            "oocytes": oocytes,
            "mature_oocytes": mature,
            "fertilised": sum(draw.random() < 0.72 for _ in range(mature)),
            "insemination": draw.choice(["ivf", "icsi"]),
        }

    def _culture(self, cycle: Cells) -> list[Embryo]:
        """The usable embryos, best first."""
        draw, embryos = self.random, []
        shared = draw.gauss(0, self.frailty)
        cycle["transfer_day"] = 5 if cycle["fertilised"] > 3 else 3
        for _ in range(cycle["fertilised"]):
            if cycle["transfer_day"] == 3:
                cells, grade = (
                    draw.choices([4, 6, 7, 8, 9], [1, 2, 2, 5, 1])[0],
                    draw.choices([1, 2, 3], [3, 5, 2])[0],
                )
                embryos.append(Embryo(f"{cells}C{grade}", -0.15 - 0.65 * (grade - 1) - 0.3 * abs(cells - 8)))
            elif draw.random() < 0.45:
                inner, outer = draw.choices("ABC", [3, 5, 2], k=2)
                quality = 0.45 - 0.3 * "ABC".index(inner) - 0.5 * "ABC".index(outer)
                embryos.append(Embryo(f"{draw.randint(3, 5)}{inner}{outer}", quality))
        return [embryo._replace(shared=shared) for embryo in sorted(embryos, key=lambda embryo: -embryo.quality)]

    def _transfer(
        self, cycle: Cells, embryos: list[Embryo], egg_age: float, uterus: float, today: date
    ) -> Generator[Simulated, None, list[Embryo]]:
        """Yields the cycle, and returns the embryos that she will come back for."""
        draw = self.random
        if not embryos:
            ending: Cells = {"transfer_day": None, "embryos_transferred": 0, "heartbeats": 0, "live_births": 0}
            yield Simulated(cycle | ending)
            return []
        # As in real clinics, those with poorer prospects are given two.
        two = self.given_two + 0.12 * (egg_age - 35) + 0.4 * cycle["previous_cycles"] - 0.8 * uterus
        chosen = embryos[: 1 + (draw.random() < _logistic(two))]
        left = [embryo for embryo in embryos[len(chosen) :] if embryo.quality > -1.1]

        endometrium = round(min(16, max(5, draw.gauss(10, 2))), 1)
        receptive = _logistic(self.receptive + uterus - 0.45 * max(0, 8.5 - endometrium))
        ageing = 0.04 * max(0, egg_age - 30) + 0.17 * max(0, egg_age - 37)
        late_ageing = 0.55 * max(0, egg_age - 41)  # tuned to the UK register's births from 43
        viable = [_logistic(self.viable + each.quality + each.shared - ageing - late_ageing) for each in chosen]
        none = math.prod(1 - chance for chance in viable)
        one = none * sum(chance / (1 - chance) for chance in viable) * (1 - self.splitting)

        implanted = sum(draw.random() < chance for chance in viable) if draw.random() < receptive else 0
        heartbeats = implanted + sum(draw.random() < self.splitting for _ in range(implanted))
        births = sum(draw.random() < _logistic(2.1 - 0.8 * ageing) for _ in range(heartbeats))
        is_born = heartbeats == 0 or cycle["start_date"] < today - timedelta(weeks=44)
        transfer: Cells = {
            "embryos_frozen": len(left) if cycle["cycle_type"] == "fresh" else None,
            "endometrium_mm": endometrium,
            "embryos_transferred": len(chosen),
            "embryo_grades": "+".join(embryo.grade for embryo in chosen),
            "heartbeats": heartbeats,
            "live_births": births if is_born else None,
        }
        yield Simulated(cycle | transfer, receptive * (1 - none), receptive * (1 - none - one))
        return [] if heartbeats or draw.random() < 0.25 else left


def history_file(cycles: Iterable[Simulated]) -> bytes:
    file = io.StringIO()
    writer = csv.DictWriter(file, FIELDS)
    writer.writeheader()
    writer.writerows(cycle.cells for cycle in cycles)
    return file.getvalue().encode()

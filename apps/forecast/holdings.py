"""From her records to the eggs, embryos and transfers that a forecast counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

from django.db.models import QuerySet
from django.utils import timezone

from apps.clinic.sources import Source
from apps.cycles.models import Measurement
from apps.embryos.history import history
from apps.embryos.lots import lots_of
from apps.embryos.models import Embryo
from apps.embryos.reading import within_reach_of
from apps.forecast.results import Holding
from apps.learning.advisers import Situation
from apps.planning.availability import lagging
from ivf.dose.count_model import MARKERS
from ivf.errors import Refused
from ivf.forecast.ahead import next_cycle, using
from ivf.forecast.known import Counts, Lot, Standing, Stock, counts_of, frozen_by_the_counts
from ivf.forecast.outlook import objection
from ivf.record.as_of import RETRIEVAL_DUE, complete, first_day
from ivf.record.dish import BLASTOCYST_DAY, is_blastocyst
from ivf.record.grades import ZYGOTE
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Candidate, embryos_of
from ivf.transfer.eligibility import why_not
from ivf.transfer.quality import is_freezable
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

IN_A_DONORS_DISH = "The embryos are already growing in a linked patient's cycle. The transfer plan rates them."
NONE_STORED = "No stored embryo is recorded. Once the embryologist has entered them, each is rated here."
OUT_OF_THE_DISH = (Embryo.Storage.FROZEN, Embryo.Storage.WARMED)


class Holdings:
    """One patient's, as seen from one of her cycles."""

    def __init__(self, situation: Situation) -> None:
        self.cycle, self.treatment, self.policy = situation.cycle, situation.treatment, situation.policy
        self.embryos = within_reach_of(self.cycle)
        self.treatments = dict(situation.around)
        if others := {each.cycle.patient_id for each in self.embryos if each.cycle_id not in self.treatments}:
            self.treatments |= {each.cycle_pk: each for each in complete(history(others).values())}
        hers = (each for each in situation.around.values() if each.patient_id == self.treatment.patient_id)
        self.cycles = sorted(hers, key=first_day)

    @cached_property
    def her(self) -> Treatment:
        """As she would start another cycle today, with any marker that was measured once the last was over."""
        since = first_day(self.cycles[-1]) + RETRIEVAL_DUE
        markers = _markers([self.cycle.patient_id])
        results = [(each.name, each.reading, each.date) for each in markers if each.date and each.date > since]
        return next_cycle(self.cycles, timezone.localdate(), results)._replace(alerts=self.treatment.alerts)

    @cached_property
    def lots(self) -> dict[int, Lot]:
        """By the cycle that froze them."""
        return {
            lot.cycle.pk: Lot(lot.left, origin.assumed_egg_age, origin.has_donor_eggs)
            for lot in lots_of([self.cycle.patient_id])
            if (origin := self.treatments.get(lot.cycle.pk))
        }

    @cached_property
    def dish(self) -> list[Embryo]:
        return [each for each in self.embryos if each.cycle_id == self.cycle.pk]

    @cached_property
    def transfers(self) -> list[Treatment]:
        """Hers with this cycle's embryos, fresh or frozen, the earliest first."""
        used = {self.cycle.pk, *(each.placement.transfer.cycle_id for each in self.dish if each.is_transferred)}
        used |= {each.cycle_pk for each in self.cycles if self._retrieval_of(each) == self.cycle.pk}
        made = [each for each in self.cycles if each.cycle_pk in used and each.transfer.embryos_transferred]
        return [self._with_its_surplus(each) for each in made]

    def _with_its_surplus(self, transfer: Treatment) -> Treatment:
        """What is left in the grid and is fit to freeze counts as frozen already."""
        placed = [each for each in self.embryos if each.is_transferred and each.source != Source.FILE]
        dishes = {each.cycle_id for each in placed if each.placement.transfer.cycle_id == transfer.cycle_pk}
        if transfer.cycle_type == "frozen" or not dishes:
            return transfer
        left = (each for each in self.embryos if each.cycle_id in dishes and not each.is_transferred)
        kept = self._usable(each for each in left if each.storage != Embryo.Storage.DISCARDED)
        spare = sum(is_freezable(each.grade) for each in kept)
        return transfer.with_values({"embryos_frozen": max(spare, transfer.laboratory.embryos_frozen or 0)})

    @property
    def counts(self) -> Counts:
        """From day 5, those that the grid shows so far."""
        counts = counts_of(self.treatment)
        if counts.left_early or max((each.grade.day or 0 for each in self._in_culture), default=0) < BLASTOCYST_DAY:
            return counts
        seen = sum(is_blastocyst(each.grade) for each in self.dish)
        return counts._replace(blastocysts=seen if counts.blastocysts is None else counts.blastocysts)

    @property
    def is_under_way(self) -> bool:
        is_growing = any(not each.has_stopped for each in self._in_culture)
        return is_growing or any(map(may_give_a_birth, self.transfers))

    def in_storage(self) -> Stock:
        """All her own."""
        hers = (each for each in self.embryos if each.cycle.patient_id == self.cycle.patient_id)
        return Stock(
            frozen=[*self._stored(hers), *chain(*self.unlisted.values())],
            lots=[lot for lot in self.lots.values() if lot.eggs],
        )

    @cached_property
    def standings(self) -> tuple[Standing, Standing | None]:
        """By her counts, and by what she has in hand. It raises `Refused` where there can be no forecast."""
        by_counts, in_hand = Standing(self.treatment, self.counts), self._in_hand()
        if self.treatment.cycle_type == "frozen":
            if in_hand is None:
                raise Refused(NONE_STORED)
            by_counts = in_hand._replace(stock=None)
        if self.treatment.course.donors_dish and in_hand is None:
            raise Refused(IN_A_DONORS_DISH)
        if refusal := objection(in_hand or by_counts):
            raise refusal
        return by_counts, in_hand

    def _in_hand(self) -> Standing | None:
        """What this cycle can still draw on, once that is known better than its counts tell."""
        if (stock := self._stock()) is None:
            return None
        if stock.fresh or stock.growing:
            return Standing(self.treatment, self.counts, stock)
        return using(stock, self.her, egg_age=self.treatment.assumed_egg_age, donor=self.treatment.has_donor_eggs)

    @cached_property
    def unlisted(self) -> dict[int, list[Candidate]]:
        """By cycle: frozen embryos that are known only by their count, less those that have been used since."""
        gone = Counter[int | None]()
        for embryo in self.embryos:
            origin = self.treatments[embryo.cycle_id]
            if origin.cycle_type == "frozen":
                gone[self._retrieval_of(origin)] += embryo.cycle.patient_id == self.cycle.patient_id
            elif not embryo.is_transferred_in(embryo.cycle):
                gone[origin.cycle_pk] += embryo.is_transferred or not (
                    embryo.storage == Embryo.Storage.DISCARDED or embryo.has_stopped
                )
        from_no_retrieval = gone[None]
        unlisted = {}
        for each in self.cycles:
            if each.cycle_type != "frozen" and not self._has_listed_storage(each):
                frozen = frozen_by_the_counts(each)[gone[each.cycle_pk] :]
                unlisted[each.cycle_pk] = frozen[from_no_retrieval:]
                from_no_retrieval = max(0, from_no_retrieval - len(frozen))
        return unlisted

    def _retrieval_of(self, frozen: Treatment) -> int | None:
        """As a frozen cycle names it."""
        named = frozen.source_cycle_id if frozen.cycle_type == "frozen" else None
        return next((each.cycle_pk for each in self.cycles if named and each.cycle_id == named), None)

    def _has_listed_storage(self, cycle: Treatment) -> bool:
        """Where the grid says what is frozen, it says so of all."""
        return any(
            each.cycle_id == cycle.cycle_pk
            and (each.storage == Embryo.Storage.FROZEN or each.warmed)
            and each.source != Source.FILE
            for each in self.embryos
        )

    def _stock(self) -> Stock | None:
        treatment = self.treatment
        under_way = next((each for each in reversed(self.transfers) if may_give_a_birth(each)), None)
        if treatment.cycle_type == "frozen":
            frozen = [*self._stored(self.embryos), *self._usable(self._in_culture), *chain(*self.unlisted.values())]
            return Stock(under_way, frozen=frozen) if frozen or self.transfers or self.embryos else None
        is_to_warm = treatment.cycle_type == "frozen_eggs" and self.counts.last is None and not self.dish
        if is_to_warm or treatment.cycle_type == "egg_freezing":
            lots = [lot for lot in self.lots.values() if lot.eggs and lot.donor == treatment.has_donor_eggs]
            return Stock(lots=lots) if lots or self.cycle.pk in self.lots else None

        lots = [self.lots[self.cycle.pk]] if self.cycle.pk in self.lots else []
        is_graded = any(each.grade.stage not in ("", ZYGOTE) or each.storage in OUT_OF_THE_DISH for each in self.dish)
        if not (is_graded or self.transfers or treatment.laboratory.embryos_frozen or self._ended_with_no_embryo):
            return None
        young = [each for each in self._in_culture if each.grade.stage == ZYGOTE and each.grade.pronuclei == 2]
        fresh = self._usable(self._in_culture)
        frozen = [*self._stored(self.dish), *self.unlisted.get(self.cycle.pk, ())]
        if self.cycle.ending or self.transfers:
            fresh, frozen = [], [*frozen, *(each for each in fresh if is_freezable(each.grade))]
        return Stock(under_way, fresh, frozen, len(young), lots)

    @property
    def _ended_with_no_embryo(self) -> bool:
        return self.cycle.no_transfer == self.cycle.NoTransfer.NO_EMBRYO

    @cached_property
    def _in_culture(self) -> list[Embryo]:
        """Without those that have fallen behind the rest."""
        dish = [each for each in self.dish if each.storage == Embryo.Storage.IN_CULTURE and not each.is_transferred]
        today = max((each.grade.day or 0 for each in dish), default=0)
        return [each for each in dish if each.by_day and not lagging(each, today)]

    def _stored(self, embryos: Iterable[Embryo]) -> list[Candidate]:
        return self._usable(each for each in embryos if each.storage in OUT_OF_THE_DISH and not each.is_transferred)

    def _usable(self, embryos: Iterable[Embryo]) -> list[Candidate]:
        """One that is waiting for its PGT result counts as untested."""
        candidates = []
        for embryo in embryos:
            origin = self.treatments[embryo.cycle_id]
            age = origin.assumed_egg_age if origin.has_donor_eggs else origin.work_up.egg_age
            candidates.append(Candidate(embryo.grade, "untested" if embryo.pgt in ("", "pending") else embryo.pgt, age))
        return [each for each in candidates if not why_not(each, transfers_mosaics=self.policy.transfers_mosaics)]


@statements.records
def _markers(patients: Keys) -> QuerySet[Measurement]:
    return Measurement.objects.valid().filter(patient__in=patients, name__in=MARKERS).order_by("date", "pk")


def may_give_a_birth(transfer: Treatment) -> bool:
    return not transfer.outcome.steps or transfer.has_open_pregnancy


def described(stock: Stock) -> list[Holding]:
    embryos = {"transferred": embryos_of(stock.transfer) if stock.transfer else (), "in the dish": stock.fresh}
    embryos["frozen"] = stock.frozen
    alike = Counter((_name(each, where), each.egg_age) for where, listed in embryos.items() for each in listed)
    found = [Holding(what, count, age) for (what, age), count in alike.items()]
    if stock.growing:
        found.append(Holding("Fertilised egg, in the dish", stock.growing, None))
    return found + described_lots(stock.lots)


def described_lots(lots: Sequence[Lot]) -> list[Holding]:
    return [
        Holding("Frozen donor egg" if lot.donor else "Frozen egg", lot.eggs, lot.egg_age) for lot in lots if lot.eggs
    ]


def _name(embryo: Candidate, where: str) -> str:
    grade = embryo.grade
    name = f"Day-{grade.day} embryo" if grade.day else "Embryo"
    if grade.cells or grade.expansion or grade.inner_cell_mass or (grade.day and grade.stage):
        name += f" ({grade.spelling})"
    return ", ".join([name, *([] if embryo.pgt == "untested" else [embryo.pgt.replace("_", " ")]), where])

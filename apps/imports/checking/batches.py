"""Stages a file some rows at a time, so that neither it nor the clinic is ever held in full detail."""

from collections.abc import Iterator, Sequence

from apps.cycles.models import Cycle
from apps.imports.checking.comparison import Comparison
from apps.imports.checking.existing import Existing
from apps.imports.checking.findings import Findings
from apps.imports.checking.staging import Shared, Stage, sources_first, stage
from apps.imports.mapping.sheet import Sheet
from apps.imports.models import HIDDEN, UNDONE, Import
from apps.imports.reading.bare_outcomes import Bare, count_bare, may_be_bare
from apps.imports.reading.lines import Line, in_batches
from apps.imports.reading.spelling import spelling_of
from apps.patients import erased


class CycleComparison(Comparison[Stage]):
    def __init__(self, lines: Sequence[Line], sheet: Sheet) -> None:
        super().__init__(lines, sheet)
        self._found = Findings(sheet)

    def batches(self) -> Iterator[Stage]:
        withdrawn = Cycle.objects.exclude(entered_in_error__in=["", UNDONE, HIDDEN])
        shared = Shared(
            fields=self._sheet.headers_of,
            bare=self._count_bare(),
            erased=set(erased.patients()),
            withdrawn=set(withdrawn.values_list("patient__id_key", "clinic_id")),
        )
        named = {line.row["source_cycle_id"] for line in self._lines if "source_cycle_id" in line.row}
        for batch in in_batches(_after_their_sources(self._lines, named)):
            staged = stage(batch, shared)
            for change in staged.changes:
                if change.row["cycle_id"] in named:
                    shared.sources[change.row["cycle_id"]] = change.row
                if change.names and change.patient:
                    self._relied_on.add(change.patient.pk)
                if change.names and change.source and "patient_pk" in change.source:
                    self._relied_on.add(change.source["patient_pk"])
            self._list(staged)
            yield staged

    def write_up(self, source: Import) -> None:
        self._listing.finish(source, warnings=self._found.warnings(source), cautions=self._found.cautions(source))
        source.counts |= self._found.totals

    def _list(self, staged: Stage) -> None:
        listing, merged = self._listing, {change.line.number: change.row for change in staged.changes}
        for line in staged.lines:
            listing.add_line(line, merged.get(line.number, line.row))
        for change in staged.changes:
            self._found.add(change)
            listing.counts["imported" if not change.before else "updated" if change.names else "unchanged"] += 1
            if change.before:
                for name in sorted(change.names):
                    before, after = (spelling_of(name, row) or "" for row in (change.before, change.row))
                    listing.add_alteration(change.line, change.row, name, before, after)

    def _count_bare(self) -> Bare:
        bare = Bare()
        for batch in in_batches([line for line in self._lines if may_be_bare(line, self._sheet.headers_of)]):
            bare = count_bare(batch, Existing([line.row for line in batch]).rows, bare)
        return bare


def _after_their_sources(lines: Sequence[Line], named: set[str]) -> Sequence[Line]:
    """Cycles are recorded in the file's order, but for those whose source could be in a later batch."""
    if not named or len(list(in_batches(lines))) == 1:
        return lines
    to_come = {line.row["cycle_id"] for line in lines if line.row["cycle_id"] in named and not line.is_rejected}
    in_place, put_off = [], []
    for line in lines:
        if line.row.get("source_cycle_id") in to_come:
            put_off.append(line)
        else:
            in_place.append(line)
            if not line.is_rejected:
                to_come.discard(line.row["cycle_id"])
    return in_place + sorted(put_off, key=sources_first)

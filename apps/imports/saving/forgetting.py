"""What the records of past imports say of one patient, and taking that out when she is erased."""

from collections.abc import Collection, Iterator
from datetime import datetime

from apps.imports.checking.reports import Alteration, Remark, Report, row_of
from apps.imports.models import Import
from apps.imports.saving.journal import Journal, keys_in
from apps.patients.models import Identity
from ivf.record.values import id_key
from ivfclinic.plumbing import bulk

LINK = "source_cycle_id"


class Reported(Remark):
    imported_at: datetime


def reported(who: Identity) -> Iterator[Reported]:
    """The rejections and warnings of her rows. What they changed is in the audit trail."""
    for source in _reported():
        report: Report = source.report
        hers = _rows(source, who.patient_ids, who.cycle_ids)
        for entry in report["rejected"] + report["warnings"]:
            if row_of(entry) in hers:
                yield {"imported_at": source.at, **entry}


def forget(who: Identity, recipients: Collection[str]) -> None:
    """`recipients` are the IDs of patients whose cycles are, or ever were, linked to one of hers."""
    for source in _reported():
        hers, linked = _rows(source, who.patient_ids, who.cycle_ids), _rows(source, recipients, ())

        def is_hers(entry: Remark | Alteration, hers: set[str] = hers, linked: set[str] = linked) -> bool:
            names_her = not who.cycle_ids.isdisjoint([entry.get("before"), entry.get("after")])
            return row_of(entry) in hers or (row_of(entry) in linked and names_her)

        for entries in (source.report["rejected"], source.report["warnings"], source.changes):
            entries[:] = [entry for entry in entries if not is_hers(entry)]
        source.row_ids = {row: ids for row, ids in source.row_ids.items() if row not in hers}
        journal = Journal.of(source)
        if is_spoilt := _would_bring_back(journal, who):
            # All that stays is whom it concerned, which the undoing of an earlier import asks.
            source.journal = Journal(patients=journal.patients).to_json()
        if hers or linked or is_spoilt:
            source.save()


def _reported() -> Iterator[Import]:
    return Import.objects.filter(report__isnull=False).order_by("pk").iterator(1)


def _rows(source: Import, patient_ids: Collection[str], cycle_ids: Collection[str]) -> set[str]:
    keys = set(map(id_key, patient_ids))
    return {
        row for row, (patient, cycle) in source.row_ids.items() if id_key(patient or "") in keys or cycle in cycle_ids
    }


def _would_bring_back(journal: Journal, who: Identity) -> bool:
    if not who.patient_pks.isdisjoint(keys_in(journal.patients)):
        return True
    return any(_links_to(who, columns) for rows in journal.overwritten.values() for columns in rows.values())


def _links_to(who: Identity, columns: bulk.Columns) -> bool:
    """Those of a cycle, or of an imported row."""
    cells = columns.get("cells")
    return columns.get(LINK) in who.cycle_pks or (isinstance(cells, dict) and cells.get(LINK) in who.cycle_ids)

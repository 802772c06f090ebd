"""The embryo grid's form: a row for each embryo and a column for each day."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, cast

from django import forms

from apps.clinic.models import Policy
from apps.clinic.pages import Form
from apps.cycles.models import Cycle
from apps.embryos.dish import IN_ERROR, Entry, dish_of, dish_version, ever_in, read_cell, removed_from
from apps.embryos.models import Embryo
from ivf.errors import Refused, Stale
from ivf.record.catalogue import PGT_RESULTS
from ivf.record.grades import MOST_EMBRYOS

DAYS = range(1, 8)
BIOPSY_DAYS = [("", "No"), *((str(day), f"Day {day}") for day in range(3, 8))]
DISH = 12
SPARE_ROWS = 4
NARROWEST_CELL = 4  # characters


@dataclass
class GridRow:
    number: int
    embryo: Embryo | None
    days: list[forms.BoundField]
    biopsy: forms.BoundField
    pgt: forms.BoundField
    storage: forms.BoundField

    @property
    def meaning(self) -> str:
        """Of the row's last grade as it is shown, which in a form that was refused is not what is stored."""
        if self.is_removed:
            return "Removed. Choose a state to bring it back."
        if not (typed := [cell for cell in self.days if (cell.value() or "").strip()]):
            return ""
        field, last = cast(GradeField, typed[-1].field), typed[-1].value().strip()
        if self.embryo and last == field.initial:
            return self.embryo.by_day[field.day].grade.meaning
        return read_cell(last, field.day, field.policy).meaning

    @property
    def is_removed(self) -> bool:
        return bool(self.embryo and self.embryo.entered_in_error and self.storage.value() == IN_ERROR)

    @property
    def is_cleared(self) -> bool:
        """It had grades, and every one has been deleted."""
        return any(cell.initial for cell in self.days) and not any((cell.data or "").strip() for cell in self.days)

    @property
    def cells_in_error(self) -> list[forms.BoundField]:
        return [cell for cell in (*self.days, self.biopsy, self.pgt, self.storage) if cell.errors]


class GradeField(forms.CharField):
    def __init__(self, label: str, day: int, policy: Policy, stored: str) -> None:
        super().__init__(label=label, initial=stored, required=False, max_length=60)
        self.day, self.policy = day, policy
        self.widget.attrs.update({"aria-label": label, "autocomplete": "off", "size": max(NARROWEST_CELL, len(stored))})

    def validate(self, value: str) -> None:
        if value and value != self.initial:
            try:
                read_cell(value, self.day, self.policy)
            except Refused as refusal:
                raise forms.ValidationError(str(refusal)) from None


class GridForm(Form):
    """Only the cells that this user changed are saved, so a colleague's work on other cells stays."""

    opened_with = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, cycle: Cycle) -> None:
        super().__init__(data)
        self.cycle, self.policy = cycle, Policy.current()
        dish = dish_of(cycle)
        self.version = dish_version(dish)
        self.embryos: dict[int, Embryo | None] = {}
        self.clashes: dict[str, str] = {}

        held = {embryo.number: embryo for embryo in [*dish, *removed_from(cycle)]}
        used = {embryo.number for embryo in ever_in(cycle)}
        self.retired = used - held.keys()
        last = max(DISH, cycle.fertilised or 0, max(used, default=0) + SPARE_ROWS)
        free = [number for number in range(1, last + 1) if number not in used]
        for number in sorted([*held, *free[: MOST_EMBRYOS - len(dish)]]):
            self._add_row(number, held.get(number))
        if self.is_bound:
            self._merge(data)
        else:
            self.initial["opened_with"] = self._stored_cells()

    @property
    def days(self) -> list[tuple[int, date | None]]:
        """Each with its date, once that of the retrieval, or of the eggs' warming, is known."""
        warmings = self.cycle.egg_warmings.filter(entered_in_error="").values_list("date", flat=True)
        day_0 = warmings.first() if self.cycle.cycle_type == "frozen_eggs" else self.cycle.retrieval_date
        return [(day, day_0 and day_0 + timedelta(days=day)) for day in DAYS]

    @property
    def rows(self) -> Iterator[GridRow]:
        for number, embryo in self.embryos.items():
            days = [self[f"{number}-day-{day}"] for day in DAYS]
            yield GridRow(number, embryo, days, *(self[f"{number}-{name}"] for name in ("biopsy", "pgt", "storage")))

    @property
    def entries(self) -> list[Entry]:
        data = self.cleaned_data
        return [
            Entry(
                row.number,
                {day: data[cell.name] for day, cell in zip(DAYS, row.days, strict=True)},
                data[row.pgt.name],
                IN_ERROR if row.is_cleared else data[row.storage.name] or row.storage.initial,
                int(data[row.biopsy.name] or 0) or None,
            )
            for row in self.rows
        ]

    def clean(self) -> None:
        for name, problem in self.clashes.items():
            self.add_error(name, problem)
        for row in self.rows:
            described = row.pgt.data or row.biopsy.data or row.storage.data not in (None, row.storage.initial)
            if not row.embryo and described and not any(cell.data for cell in row.days):
                self.add_error(row.storage.name, "Give it a grade on its day, or type ungraded there.")
            is_edited = any(cell.name in self.changed_data for cell in (*row.days, row.biopsy, row.pgt))
            if row.is_removed and is_edited and not row.is_cleared:
                self.add_error(row.storage.name, "This embryo was removed. Choose a state to bring it back.")

    def unusual(self) -> Iterator[str]:
        for row in self.rows:
            if row.embryo and not row.embryo.entered_in_error:
                yield from self.removals(row, row.embryo)
        kept = [entry for entry in self.entries if any(entry.typed.values()) and entry.storage != IN_ERROR]
        known = sum(bool(embryo and not embryo.entered_in_error) for embryo in self.embryos.values())
        normal = sum(self._may_be_2pn(entry) for entry in kept)
        fertilised, oocytes = self.cycle.fertilised, self.cycle.oocytes
        if fertilised is not None and normal > fertilised and len(kept) > known:
            yield f"There are {normal} embryos, but {fertilised} oocytes are recorded as fertilised."
        elif oocytes is not None and len(kept) > max(oocytes, known):
            yield f"There are {len(kept)} embryos, but {oocytes} oocytes are recorded."

    def removals(self, row: GridRow, embryo: Embryo) -> Iterator[str]:
        """What saving this row would take away."""
        if row.is_cleared or row.storage.data == IN_ERROR:
            yield f"Embryo {row.number} ({embryo.grade.spelling}) will be removed. Its row stays, to bring it back."
            return
        if row.storage.data == Embryo.Storage.DISCARDED and embryo.storage == Embryo.Storage.FROZEN:
            yield f"Embryo {row.number} ({embryo.grade.spelling}) will be taken out of storage, as discarded."
        for day, cell in zip(DAYS, row.days, strict=True):
            if cell.initial and not self.cleaned_data[cell.name]:
                yield f"The grade {cell.initial} of embryo {row.number} on day {day} will be removed."
        if embryo.is_tested and not row.pgt.data:
            yield f"The PGT result of embryo {row.number} ({PGT_RESULTS[embryo.pgt].lower()}) will be removed."

    def _may_be_2pn(self, entry: Entry) -> bool:
        return not entry.typed[1] or read_cell(entry.typed[1], 1, self.policy).pronuclei in (None, 2)

    def _stored_cells(self) -> str:
        return json.dumps({name: field.initial for name, field in self.fields.items() if field.initial})

    def _merge(self, posted: Mapping[str, str]) -> None:
        """Lays what this user changed over the dish as it is now. After a clash, saving again keeps what she typed."""
        try:
            opened = dict(json.loads(posted.get("opened_with", "")))
        except (ValueError, TypeError):
            self.clashes["opened_with"] = str(Stale())
            return
        self.data = {"confirmed": posted.get("confirmed"), "opened_with": self._stored_cells()}
        for name, field in self.fields.items():
            if name == "opened_with":
                continue
            was, now = opened.get(name, ""), field.initial
            mine = posted.get(name, was).strip()
            self.data[name] = now if mine == was else mine
            if mine != was and now not in (was, mine):
                theirs = dict(getattr(field, "choices", ())).get(now, now) or "a blank"
                self.clashes[name] = f"A colleague has just saved {theirs} here. Save again to replace it with yours."
            if isinstance(field, GradeField):
                field.widget.attrs["size"] = max(NARROWEST_CELL, len(self.data[name]))

    def _add_row(self, number: int, embryo: Embryo | None) -> None:
        self.embryos[number] = embryo
        for day in DAYS:
            stored = embryo.by_day[day].typed if embryo and day in embryo.by_day else ""
            self.fields[f"{number}-day-{day}"] = GradeField(f"Embryo {number}, day {day}", day, self.policy, stored)

        self._add_choice(number, "biopsy", "biopsy", BIOPSY_DAYS, str(embryo.biopsy_day or "") if embryo else "")
        pgt = embryo.pgt if embryo else ""
        results = [(pgt if pgt == "untested" else "", "Untested"), *list(PGT_RESULTS.items())[1:]]
        self._add_choice(number, "pgt", "PGT", results, pgt)
        if embryo is None:
            first = Embryo.Storage.IN_CULTURE if self.cycle.has_dish else Embryo.Storage.FROZEN
            self._add_choice(number, "storage", "state", Embryo.CHOSEN_IN_THE_GRID, first)
        else:
            states = [
                *(Embryo.Storage.choices if embryo.is_settled_elsewhere else Embryo.CHOSEN_IN_THE_GRID),
                (IN_ERROR, "Entered in error"),
            ]
            if embryo.has_stopped:
                states[0] = (Embryo.Storage.IN_CULTURE, embryo.state)
            self._add_choice(
                number, "storage", "state", states, IN_ERROR if embryo.entered_in_error else embryo.storage
            )

    def _add_choice(self, number: int, name: str, title: str, choices: list[tuple[str, Any]], initial: str) -> None:
        label = f"Embryo {number}, {title}"
        widget = forms.Select({"aria-label": label, "data-column": name})
        self.fields[f"{number}-{name}"] = forms.ChoiceField(
            label=label, choices=choices, initial=initial, required=False, widget=widget
        )

import codecs
import json
from dataclasses import replace
from itertools import count
from pathlib import PurePath
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from apps.clinic import audit
from apps.clinic.access import Request, allow
from apps.clinic.models import Policy, Role
from apps.clinic.pages import posted
from apps.imports import actions
from apps.imports.asking.answers import answered
from apps.imports.asking.page import MappingPage
from apps.imports.asking.proposing import propose, saved_for
from apps.imports.checking import reports
from apps.imports.exporting.history import export_history, export_workbook
from apps.imports.exporting.visits import export_visits
from apps.imports.files.encodings import label_of
from apps.imports.files.excerpt import excerpt_of, table_of
from apps.imports.forms import UploadForm
from apps.imports.mapping.document import Mapping
from apps.imports.mapping.sheet import Sheet, open_sheet
from apps.imports.mapping.visits import OF_THE_CYCLE, VISIT_TARGETS
from apps.imports.models import Import, SavedMapping
from apps.imports.saving import undoing
from ivf.errors import Refused

ENTRIES_SHOWN = 200
CSV = "text/csv; charset=utf-8"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@allow(Role.ADMINISTRATOR)
def upload(request: Request) -> HttpResponse:
    form, policy = UploadForm(posted(request), request.FILES or None), Policy.current()
    if form.is_valid():
        try:
            return _take_in(request, policy, **form.cleaned_data)
        except Refused as refusal:
            form.add_error("file", str(refusal))
    context = {
        "form": form,
        "policy": policy,
        "visit_columns": [name for name in VISIT_TARGETS if name not in OF_THE_CYCLE],
        "imports": Import.objects.in_brief().exclude(upload="", counts={}).select_related("by").order_by("-at")[:30],
        "mappings": SavedMapping.objects.order_by("name"),
    }
    return render(request, "imports/upload.html", context)


@allow(Role.ADMINISTRATOR)
def columns(request: Request, pk: int) -> HttpResponse:
    source, policy = get_object_or_404(Import.objects.defer("report", "changes", "row_ids"), pk=pk), Policy.current()
    if not source.is_open or source.is_busy:
        return redirect(source)
    if not source.excerpt:  # it was uploaded before excerpts were kept
        sheet = _proposed(_read_again(source, policy, Mapping.from_json(source.mapping)), policy)
        source.mapping, source.excerpt = sheet.mapping.to_json(), excerpt_of(sheet.table)
        Import.objects.open().filter(pk=pk).update(mapping=source.mapping, excerpt=source.excerpt)
    sheet = Sheet(table_of(source.excerpt), Mapping.from_json(source.mapping), policy.catalogue)
    page = MappingPage(_proposed(sheet, policy), policy, _part(request.GET))
    try:
        if request.method == "POST":
            return _answer(request, source, page)
    except Refused as refusal:
        messages.error(request, str(refusal))
    audit.record("import.read", source, by=request.user, kind=audit.Kind.READ)
    return render(request, "imports/columns.html", {"source": source, "page": page, "policy": policy})


@allow(Role.ADMINISTRATOR)
def report(request: Request, pk: int) -> HttpResponse:
    source = get_object_or_404(Import, pk=pk)
    if source.job and source.is_busy:
        return redirect(source.job)
    if source.report is None:
        return redirect("import_columns", pk) if source.is_open else redirect("history")
    audit.record("import.read", source, by=request.user, kind=audit.Kind.READ)
    context = {
        "source": source,
        "report": source.counts,
        "encoding": label_of(source.mapping.get("encoding", "")),
        "by_column": reports.by_column(source.report),
        "changes": source.changes[:ENTRIES_SHOWN],
        "lists": [
            (title, len(source.report[kind]), source.report[kind][:ENTRIES_SHOWN])
            for kind, title in {"rejected": "Rejected rows", "warnings": "Warnings"}.items()
        ],
        "obstacle": "" if source.dry_run else undoing.obstacle(source),
    }
    return render(request, "imports/report.html", context)


@allow(Role.ADMINISTRATOR)
@require_POST
def act(request: Request, pk: int, action: str) -> HttpResponse:
    source = get_object_or_404(Import, pk=pk)
    try:
        if action == "import":
            if source.report is None:
                raise Refused("Check the file first: its mapping has changed, or it is being read.")
            return redirect(actions.start_job(source, dry_run=False, by=request.user))
        if action == "discard":
            actions.discard(source, by=request.user)
            messages.success(request, "The file is discarded. Nothing was imported from it.")
        else:
            undoing.undo_import(source, by=request.user)
            messages.success(request, "The import is undone.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(source)


@allow(Role.ADMINISTRATOR)
def problems(request: Request, pk: int) -> HttpResponse:
    source = get_object_or_404(Import, pk=pk, report__isnull=False)
    audit.record("import.report_downloaded", source, by=request.user, kind=audit.Kind.FILE)
    response = _download(f"import-{pk}-report.csv", CSV, codecs.BOM_UTF8)
    reports.write_csv(source, response)
    return response


@allow(Role.ADMINISTRATOR)
def import_mapping(request: Request, pk: int) -> HttpResponse:
    return _mapping_file(get_object_or_404(Import.objects.in_brief(), pk=pk).mapping)


@allow(Role.ADMINISTRATOR)
def saved_mapping(request: Request, pk: int) -> HttpResponse:
    saved = get_object_or_404(SavedMapping, pk=pk)
    if request.method != "POST":
        return _mapping_file(saved.content)
    actions.forget_mapping(saved, by=request.user)
    messages.success(request, "The mapping is deleted.")
    return redirect("history")


@allow(Role.ADMINISTRATOR)
@require_POST
def export(request: Request) -> HttpResponse:
    wanted, deidentified = request.POST.get("format"), "deidentified" in request.POST
    simulated, today = "simulated-" if settings.SIMULATED else "", timezone.localdate()
    if wanted == "visits":
        response = _download(f"visits-{simulated}{today}.csv", CSV, codecs.BOM_UTF8)
        export_visits(response, by=request.user)
        return response
    name = f"history-{simulated}{'deidentified-' if deidentified else ''}{today}"
    if wanted == "xlsx":
        return _download(f"{name}.xlsx", XLSX, export_workbook(by=request.user, deidentified=deidentified))
    response = _download(f"{name}.csv", CSV, codecs.BOM_UTF8)  # without the mark, Excel garbles accents
    export_history(response, by=request.user, deidentified=deidentified)
    return response


def _take_in(
    request: Request, policy: Policy, file: UploadedFile, saved: SavedMapping | None, mapping: Mapping | None
) -> HttpResponse:
    sheet = open_sheet(file, policy.catalogue, mapping or Mapping.from_json(saved.content if saved else {}))
    if not mapping and not saved and (saved := saved_for(sheet)):
        # It fits the table that was found, which may be on another sheet or row than last time.
        fitting = replace(Mapping.from_json(saved.content), sheet="", separator="", header_row=0)
        if sheet.table.layout.encoding and fitting.encoding:
            sheet = open_sheet(file, policy.catalogue, fitting)
        sheet = replace(sheet, mapping=fitting)
    mapping, excerpt = propose(sheet, policy), excerpt_of(sheet.table)
    page = MappingPage(Sheet(table_of(excerpt), mapping, policy.catalogue), policy)
    name = saved.name if saved else "" if page.is_plain else _free_name(PurePath(str(file.name)).stem[:90])
    source = actions.keep_upload(file, mapping=mapping, mapping_name=name, excerpt=excerpt, by=request.user)
    if page.is_plain:
        return redirect(actions.start_job(source, dry_run=True, by=request.user))
    if saved:
        messages.info(request, f"The saved mapping “{saved.name}” is used.")
    return redirect("import_columns", source.pk)


def _answer(request: Request, source: Import, page: MappingPage) -> HttpResponse:
    """The file is read again only if the mapping says that its table is somewhere else, or in other letters."""
    mapping, has_news = answered(page, request.POST)
    policy, excerpt = page.policy, source.excerpt
    if mapping.layout == page.mapping.layout:
        mapping = propose(replace(page.sheet, mapping=mapping), policy, detects=False)
    else:
        sheet = _read_again(source, policy, mapping)
        has_news |= list(sheet.table.columns) != list(page.sheet.table.columns)
        has_news |= mapping.encoding != page.mapping.encoding
        mapping, excerpt = propose(sheet, policy), excerpt_of(sheet.table)
    actions.set_mapping(source, mapping, request.POST.get("name", "").strip()[:100], excerpt)
    if (
        "check" in request.POST
        and not MappingPage(Sheet(table_of(excerpt), mapping, policy.catalogue), policy).questions
    ):
        if not has_news:
            return redirect(actions.start_job(source, dry_run=True, by=request.user))
        messages.info(request, "Your choices have led to new proposals. Look at them, then check the file.")
    part = _part(request.POST) if "part" in request.POST else page.part
    return redirect(reverse("import_columns", args=[source.pk], query={"part": part} if part else None))


def _read_again(source: Import, policy: Policy, mapping: Mapping) -> Sheet:
    with source.upload.open("rb") as file:
        return open_sheet(file, policy.catalogue, mapping)


def _part(data: QueryDict) -> int:
    typed = data.get("part", "")
    return int(typed) if typed.isdecimal() and len(typed) < 4 else 0


def _free_name(stem: str) -> str:
    taken = set(SavedMapping.objects.values_list("name", flat=True))
    return next(name for number in count(1) if (name := f"{stem} {number}" if number > 1 else stem) not in taken)


def _proposed(sheet: Sheet, policy: Policy) -> Sheet:
    return replace(sheet, mapping=propose(sheet, policy))


def _mapping_file(content: dict[str, Any]) -> HttpResponse:
    return _download("mapping.json", "application/json", json.dumps(content, indent=2, ensure_ascii=False).encode())


def _download(name: str, kind: str, content: bytes) -> HttpResponse:
    return HttpResponse(content, kind, headers={"Content-Disposition": content_disposition_header(True, name)})

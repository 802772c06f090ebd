"""Records for tests, made through the product's own actions."""

import base64
import csv
import hmac
import io
import time
from datetime import timedelta
from itertools import count, islice

from django.test import Client
from django.urls import reverse
from django.utils import timezone

from apps.clinic.models import OwnField
from apps.clinic.own_fields import save_own_field
from apps.demo.entering import add_cycle
from apps.demo.simulation import SimulatedClinic, history_file
from apps.embryos.dish import Entry, dish_of, dish_version, next_number, save_dish
from apps.embryos.warming import EggsWarmed, EmbryoWarmed, record_warming, warming_version
from apps.imports.mapping.sheet import read_sheet
from apps.imports.reading.rows import read_lines
from apps.learning.advice import treatments_around
from apps.patients.actions import register_patient
from ivf.record.as_of import complete
from ivf.record.catalogue import FIELDS

PASSWORD = "a long test password"

_ids = count(1)


def days_ago(days):
    return timezone.localdate() - timedelta(days=days)


def make_patient(**values):
    return register_patient({"clinic_id": f"P{next(_ids)}", **values}, by=None)


def make_cycle(patient=None, **values):
    return add_cycle(patient or make_patient(), by=None, **{"age": 34, "start_date": days_ago(20)} | values)


def make_own_field(name, **values):
    defaults = {"name": name, "label": name.replace("_", " ").capitalize(), "kind": "number", "known": 1}
    return save_own_field(OwnField(), defaults | values, by=None)


def make_embryos(cycle, grades, day=5, **options):
    """Adds an embryo for each of the space-separated grades, and returns the whole dish."""
    entries = [
        Entry(number, {day: grade}, **options) for number, grade in enumerate(grades.split(), next_number(cycle))
    ]
    return save_dish(cycle, entries, version=dish_version(dish_of(cycle)), by=None)


def to_row(treatment):
    """What is known of the cycle itself, with the days on which its results were taken."""
    values = {name: treatment.value(name) for name in FIELDS} | dict(treatment.own)
    values |= {"taken": treatment.taken or None, "undated": treatment.undated or None}
    return {name: value for name, value in values.items() if value is not None}


def row_of(cycle):
    """As advice sees it."""
    return to_row(treatments_around(cycle)[cycle.pk])


def warm(cycle, *embryos, eggs=(), on=None):
    """Each of `embryos` is an embryo, its result and perhaps its grade; each of `eggs` a cycle and its counts."""
    return record_warming(
        cycle,
        embryos=[EmbryoWarmed(embryo.pk, *rest) for embryo, *rest in embryos],
        eggs=[EggsWarmed(lot.pk, *counts) for lot, *counts in eggs],
        on=on or days_ago(0),
        version=warming_version(cycle),
        by=None,
    )


def simulated_file(cycles, **clinic):
    return history_file(islice(SimulatedClinic(**clinic).cycles(timezone.localdate()), cycles))


def as_rows(text):
    """The cells of a CSV file that are not blank."""
    return [{name: cell for name, cell in row.items() if cell} for row in csv.DictReader(io.StringIO(text))]


def form_data(response, **changes):
    """What a browser would post for the form on this page, with some fields changed."""
    values = {field.name: field.value() for field in response.context["form"]}
    return {name: value for name, value in (values | changes).items() if value is not None and value is not False}


def rows_of(cycles):
    """Simulated cycles as model inputs, read as any file is."""
    return complete(line.row for line in read_lines(read_sheet(io.BytesIO(history_file(cycles))), 1))


def sign_in(username):
    (browser := Client()).post(reverse("account_login"), {"login": username, "password": PASSWORD})
    return browser


def totp(key, at=None):
    """The code that an authenticator app shows."""
    digest = hmac.digest(base64.b32decode(key), int((at or time.time()) // 30).to_bytes(8), "sha1")
    start = digest[-1] & 15
    return f"{int.from_bytes(digest[start : start + 4]) % 2**31 % 10**6:06}"


def enrol(browser):
    """Sets up a second factor. Returns its key and the recovery codes."""
    browser.post(reverse("account_reauthenticate"), {"password": PASSWORD})
    key = browser.get(address := reverse("mfa_activate_totp")).context["form"].secret
    return key, browser.post(address, {"code": totp(key)}, follow=True).context["unused_codes"]

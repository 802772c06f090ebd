"""How soon a result shows, how many are taken in a second, and how long users wait during a nightly sheet.

`./run benchmark feeds [ROWS [MESSAGES]]`.
"""

import csv
import io
import sys
import time
from datetime import date, timedelta

from django.urls import reverse

from apps.inbox.models import Item
from apps.patients.models import Patient
from benchmarks.busy_import import USERS, meanwhile
from benchmarks.measuring import new_clinic, seconds, show
from tests.building import simulated_file
from tests.inbox.killing import add_patients, is_listening, send_messages, turn_on
from tests.inbox.sending import oru
from tests.servers import wait_for
from tests.staff import hire

ROWS, MESSAGES = (*map(int, sys.argv[1:]), *(60_000, 1000)[len(sys.argv) - 1 :])
CHANGES = 200


def nightly_sheet(history, changes):
    rows = list(csv.DictReader(io.StringIO(history.decode("utf-8-sig"))))
    writer = csv.DictWriter(sheet := io.StringIO(), [*rows[0], "patient_name", "date_of_birth"])
    writer.writeheader()
    births = {}
    for place, row in enumerate(rows):
        by_her_age = date.fromisoformat(row["start_date"]) - timedelta(days=365.25 * float(row["age"]))
        born = births.setdefault(row["patient_id"], by_her_age)
        changed = {"afc": 51} if place < changes else {}
        writer.writerow(row | changed | {"patient_name": f"Simulated {row['patient_id']}", "date_of_birth": born})
    return sheet.getvalue()


def drop(folder, name, sheet):
    (folder / name).write_text(sheet)
    done = Item.objects.filter(file_name=name).exclude(status="new")
    taken = seconds(lambda: wait_for(done.exists, seconds=3600))
    return f"{taken:.1f} s. {done.get().reason}"


def main():
    clinic = new_clinic()
    port, _, folder = turn_on(clinic)
    add_patients(clinic, MESSAGES)
    with clinic.serving():
        wait_for(lambda: is_listening(port))
        users = [(staff, staff.new_cycle()) for staff in hire(clinic, *(f"user{n}" for n in range(USERS)))]
        for staff, _ in users:
            staff.sign_in()
        reader, page = users[0][0], reverse("patient", args=[Patient.objects.get(clinic_id="P0").pk])
        for _ in range(4):
            reader.get(page)
        send_messages(port, [oru("P0", value="3.21", ago=20)])
        start = time.perf_counter()
        wait_for(lambda: "3.21" in reader.get(page).text)
        show("From a result's acknowledgement to her page", f"{time.perf_counter() - start:.2f} s")

        (listener,) = clinic.children("feeds")
        unsent, before = [oru(f"P{number}", ago=30) for number in range(MESSAGES)], listener.cpu_times().user
        taken = seconds(lambda: send_messages(port, unsent))
        assert not unsent
        each = 1000 * (listener.cpu_times().user - before) / MESSAGES
        show(f"{MESSAGES:,} messages, filed one by one", f"{MESSAGES / taken:.0f} a second, {each:.1f} ms of CPU each")
        show("Memory of the feeds' process", f"{listener.memory_info().rss / 2**20:.0f} MB")

        history = simulated_file(ROWS)
        first, next_night = nightly_sheet(history, 0), nightly_sheet(history, CHANGES)
        meanwhile(
            users,
            f"A first sheet of {ROWS:,} rows, with names and birth dates",
            lambda: drop(folder, "first.csv", first),
        )
        meanwhile(users, f"The next night's, with {CHANGES} changes", lambda: drop(folder, "next.csv", next_night))


if __name__ == "__main__":
    main()

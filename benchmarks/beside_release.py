"""This version beside a checkout of an earlier one, on the same simulated history: `beside_release FOLDER 6000`.

With `register` in place of a size, it uses the UK register, whose rows are far thinner.
Commands are timed by the clock, so that pauses count, and pages in processor time. It needs a quiet machine.
"""

import json
import os
import sys
from pathlib import Path

from django.conf import settings

from benchmarks.measuring import scratch_file, seconds, show
from benchmarks.register import as_file, shuffled_rows
from tests.installation import MANAGE, Installation

TURNS = 2
HISTORY = "from tests.building import simulated_file; print(simulated_file({size}, seed=2027).decode())"
PAGES = """
import json, time
from django.test import Client
from django.urls import reverse
from apps.clinic.models import User
from apps.patients.models import Patient
from tests.building import make_cycle, make_embryos

browser = Client(headers={"host": "localhost"})
browser.force_login(User.objects.create_user("ana", is_clinician=True, is_embryologist=True))
times = {}

def visit(name, address):
    start = time.process_time()
    assert browser.get(address).status_code == 200
    times.setdefault(name, []).append(time.process_time() - start)

patients, markers = list(Patient.objects.order_by("pk")[:90]), dict(age=38, amh_ng_ml=2.2, afc=12, bmi=24)
for patient, newcomer, counted in zip(patients[:30], patients[30:60], patients[60:]):
    visit("consultation, before treatment", reverse("consultation", args=[make_cycle(newcomer, **markers).pk]))
    visit("patient, before treatment", newcomer.get_absolute_url())
    cycle = make_cycle(counted, **markers, oocytes=14, fertilised=12)
    visit("patient, with counts alone", counted.get_absolute_url())
    visit("consultation, with counts alone", reverse("consultation", args=[cycle.pk]))
    cycle = make_cycle(patient, **markers, oocytes=14, fertilised=12)
    make_embryos(cycle, "4AA 4AB 3BB 5BA 4BC 3CB EB 4CC 5AA morula 3AB 4BB")
    visit("Today", "/")
    visit("patient", patient.get_absolute_url())
    for name in ("cycle", "consultation", "dose", "embryo_grid", "plan"):
        visit(name, reverse(name, args=[cycle.pk]))
print(json.dumps({name: sorted(each)[len(each) // 2] for name, each in times.items()}))
"""


def seconds_of(clinic, *arguments):
    return seconds(lambda: clinic.output(*arguments))


def compare(what, earlier, now, unit="s"):
    show(what, f"{earlier:.2f} {unit}, now {now:.2f} {unit}: {now / earlier:.2f} times")


def main(checkout, size):
    programs = {"earlier": Path(checkout).resolve() / "manage.py", "now": MANAGE}
    environment = {name: value for name, value in os.environ.items() if name != "IVFCLINIC_DATA"}
    clinics = [
        Installation(settings.DATA / name, (sys.executable, program), **environment)
        for name, program in programs.items()
    ]
    for clinic in clinics:
        clinic.output("migrate")
    is_real = size == "register"
    content = as_file(shuffled_rows()) if is_real else clinics[0].python(HISTORY.format(size=int(size))).encode()
    history = scratch_file("history.csv", content)
    compare("import_history", *(seconds_of(clinic, "import_history", history) for clinic in clinics))

    commands = {"import_history, the same file again": ("import_history", history), "export": ("export_history",)}
    questions = ("chance", "transfer") if is_real else ("chance", "dose", "transfer")  # the register has no doses
    commands |= {f"predict {name}": ("predict", name, history) for name in (*questions, "plan")}
    commands |= {f"train {name}": ("train", name) for name in questions}
    if "dose" in questions:
        commands["train dose"] += ("--activate",)
        commands["predict dose, once trained"] = ("predict", "dose", history)
    for what, arguments in commands.items():
        turns = [[seconds_of(clinic, *arguments) for clinic in clinics] for _ in range(TURNS)]
        compare(what, *map(min, zip(*turns, strict=True)))

    earlier, now = (json.loads(clinic.python(PAGES)) for clinic in clinics)
    for page in now:
        compare(f"page, median of first visits: {page}", 1000 * earlier[page], 1000 * now[page], "ms")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])

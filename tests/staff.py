"""A user with every role, at a running installation, on its pages and its API alike."""

import re
from itertools import count
from urllib.parse import urlsplit

import requests

from tests.building import PASSWORD, days_ago
from tests.servers import wait_for
from tests.tvus.files import SCAN

_ids = count(1)

ADD_USERS = """
from django.contrib.auth.hashers import make_password
from django.test import Client
from apps.api.tokens import issue_token
from apps.clinic.models import User
password, roles = make_password({password!r}), dict(is_clinician=True, is_embryologist=True, is_administrator=True)
for name in {names!r}:
    user, browser = User.objects.create(username=name, password=password, **roles), Client()
    if {signed_in}:
        browser.force_login(user)
    print(issue_token(user, "Tests", by=None), *(f"{{key}}={{each.value}}" for key, each in browser.cookies.items()))
"""


def hire(clinic, *names, signed_in=False):
    """`signed_in` gives each a session, which spares the server a slow check of her password."""
    lines = clinic.python(ADD_USERS.format(names=names, password=PASSWORD, signed_in=signed_in)).splitlines()
    return [Staff(clinic.address, name, *line.split()) for name, line in zip(names, lines, strict=True)]


class Staff(requests.Session):
    def __init__(self, address, name, token, *cookies):
        super().__init__()
        self.address, self.name, self.trust_env = address, name, False
        self.headers.update(Authorization=f"Bearer {token}", Connection="close")
        for cookie in cookies:
            self.cookies.set(*cookie.split("="), domain=urlsplit(address).hostname)

    def request(self, method, url, **options):
        return super().request(method, self.address + url, timeout=120, **options)

    def sign_in(self):
        self.cookies.clear()
        return self.submit("/sign-in/", login=self.name, password=PASSWORD)

    def hidden_fields(self, path):
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.get(path).text))

    def submit(self, path, to=None, files=None, **values):
        """Opens the page, and posts its form."""
        data = self.hidden_fields(path) | values
        return self.post(to or path, data=data, files=files, headers={"Origin": self.address})

    def api(self, method, path, body=None, **options):
        answer = self.request(method, f"/api/v1/{path}/", json=body, **options)
        assert answer.ok, answer.text
        return answer.json()

    def new_cycle(self):
        """A patient with a graded dish. Returns the cycle's number."""
        patient = self.api("POST", "patients", {"clinic_id": (name := f"S{next(_ids)}")})
        values = {"cycle_type": "fresh", "start_date": str(days_ago(17)), "age": 33, "egg_source": "own"}
        cycle = self.api("POST", "cycles", {"patient": patient["id"], "clinic_id": name, "amh_ng_ml": 3.1, **values})[
            "id"
        ]
        embryos = [{"number": number, "grades": {"5": grade}} for number, grade in enumerate(["3BB", "4AA"], 1)]
        self.api("PATCH", f"dishes/{cycle}", {"embryos": embryos})
        return cycle

    def upload(self, cycle, content, key=""):
        headers = {"Content-Type": "application/octet-stream", "Idempotency-Key": key}
        return self.post(f"/api/v1/cycles/{cycle}/recordings/", data=content, headers=headers)

    def mark(self, recording, midline=SCAN.midline):
        return self.api("POST", f"recordings/{recording}/marks", {"midline": midline})["job"]["id"]

    def train(self, question):
        return self.api("POST", "models/train", {"question": question})["id"]

    def job(self, number):
        return self.api("GET", f"jobs/{number}")

    def ending(self, number):
        """Waits for the job, and gives its state with any failure."""
        job = wait_for(lambda: (job := self.job(number))["state"] in ("done", "failed") and job)
        return f"{job['state']} {job['failure']}".strip()

    def health(self):
        return self.get("/health/").json()

"""The consultation's form for trying other values."""

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from apps.chance.forms import WhatIfForm
from apps.clinic.access import Request
from apps.clinic.models import Policy
from apps.cycles.models import Cycle
from apps.patients.panels import panel

# By the clinic's units. The blank form is the same for every patient, and drawing it is a tenth of the page's work.
_BLANK: dict[tuple[tuple[str, str], ...], SafeString] = {}


@panel("what_if", "chance/consultation.html")
def what_if(request: Request, cycle: Cycle) -> str:
    policy = Policy.current()
    if (units := tuple(policy.units.items())) not in _BLANK:
        _BLANK[units] = WhatIfForm(None, policy).render()
    return render_to_string("chance/_try.html", {"cycle": cycle, "what_if": _BLANK[units]}, request)

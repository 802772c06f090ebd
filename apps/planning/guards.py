"""The plan's say in a transfer. It is imported late, since it brings in the models, which most commands never use."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from apps.cycles.models import Cycle
from apps.embryos.actions import transfer_recorded
from apps.embryos.forms import transfer_proposed
from apps.embryos.models import Embryo, Transfer


@receiver(transfer_proposed)
def question_a_departure(cycle: Cycle, embryos: Sequence[Embryo], **details: Any) -> str | None:
    from apps.planning.transfers import compare_with_decision

    return compare_with_decision(cycle, embryos)


@receiver(transfer_recorded)
def hold_to_the_plan(transfer: Transfer, embryos: Sequence[Embryo], **details: Any) -> None:
    from apps.planning.transfers import keep_expectation, require_a_reason

    require_a_reason(transfer, embryos)
    keep_expectation(transfer, embryos)

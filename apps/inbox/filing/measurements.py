"""Results and follicle reports, each to the place that its date gives it."""

from datetime import date, timedelta

from apps.clinic.models import User
from apps.cycles.models import Cycle, Dose
from apps.embryos.models import Outcome, Transfer
from apps.inbox.filing import writing
from apps.inbox.filing.matching import cycle_on, identify, no_cycle_on, require_cycle, require_day
from apps.inbox.filing.places import HerResults, PregnancyTest, ThatVisit, Values
from apps.inbox.filing.questions import HasNoUse, Waits, ask
from apps.inbox.models import Hold, Item, LabCode
from apps.inbox.reading.analytes import ANALYTES, HCG, Analyte, read_value
from apps.inbox.reading.statements import Finality, LabResult, Scan, Statement
from apps.patients.models import Patient
from ivf.record.baseline import BASELINE
from ivf.record.dates import said
from ivf.record.stimulation import first_dose_on
from ivf.record.transfers import NEGATIVE_HCG_IU_L, POSITIVE_HCG_IU_L
from ivf.record.values import Reading

POSITIVE, NEGATIVE = "positive", "negative"
LUTEAL_PHASE = timedelta(days=14)
LONGEST_UNDATED = timedelta(days=21)  # of the visits of a cycle that is over, where no date says when
LATEST_TEST = timedelta(days=70)  # after a transfer
CONCLUSIVE_FROM_DAY = 13  # of the embryo's age. Sooner, a trigger's hCG lingers and a pregnancy's may not show
YOUNGEST_TRANSFERRED = 2


def file_result(item: Item, by: User | None) -> bool:
    result = item.says(LabResult)
    name = item.code.analyte if item.code else ""
    if name == LabCode.NOT_NEEDED:
        raise HasNoUse("An administrator has marked this test as not needed.")
    if not name:
        raise Waits(Hold.UNMAPPED, f"The code {result.code} is not mapped to a test. An administrator maps it once.")
    if result.stage is Finality.WITHDRAWN and not item.filing:
        return False
    patient, analyte = identify(item), ANALYTES[name]
    if result.stage is Finality.WITHDRAWN:
        return writing.withdraw(item, by)
    day = require_day(result.day)
    sent, unit = read_value(analyte, result.value, result.unit)
    reading = Reading(analyte.kind.standard(sent.value, unit), sent.comparator)
    _require_final(item, result)
    if name == HCG:
        return _file_pregnancy_test(item, patient, day, reading, by)
    if cycle := _monitored_cycle(analyte, day, patient):
        return writing.put(item, ThatVisit(cycle.pk, day), {analyte.visit: reading}, by)
    place = HerResults(patient.pk, day, analyte.baseline)
    return writing.put(item, place, {analyte.baseline: reading}, by, typed=(sent, unit))


def file_scan(item: Item, by: User | None) -> bool:
    scan, patient = item.says(Scan), identify(item)
    cycle = require_cycle(day := require_day(scan.day), patient)
    if (last := _last_visit_day(cycle)) and day > last:
        reason = f"The visits of her cycle {cycle.clinic_id} ended on {said(last)}. It is filed once another starts."
        raise Waits(Hold.NO_PLACE, reason)
    _require_final(item, scan)
    return writing.put(item, ThatVisit(cycle.pk, day), values_of(scan), by)


def values_of(scan: Scan) -> Values:
    values: Values = {
        "follicles_left": scan.left,
        "follicles_right": scan.right,
        "leading_only": scan.leading_only or None,
        "endometrium_mm": None if scan.endometrium_mm is None else Reading(scan.endometrium_mm),
    }
    return {name: value for name, value in values.items() if value is not None}


def _require_final(item: Item, statement: Statement) -> None:
    if statement.stage is Finality.PRELIMINARY:
        ask(item, Hold.PRELIMINARY, ["It is not marked as final. The final one is filed when it comes."])
    if item.is_in_doubt:
        ask(item, Hold.QUESTIONED, ["It differs from an earlier message, and is not clearly its correction."])


def _monitored_cycle(analyte: Analyte, day: date, patient: Patient) -> Cycle | None:
    """`None` for a baseline."""
    if not analyte.visit:
        return None
    cycle = cycle_on(day, patient) if analyte.baseline else require_cycle(day, patient)
    if cycle is None or cycle.start_date is None:
        return None
    if (last := _last_visit_day(cycle)) and day > last:
        transfer = Transfer.of(cycle)
        if day <= last + LUTEAL_PHASE or (transfer and transfer.outcome.is_under_way):
            raise HasNoUse("It was taken after a retrieval or a transfer, so it is neither a visit's nor a baseline.")
        if analyte.baseline:
            return None
        raise no_cycle_on(day)
    dosed_from = first_dose_on([dose.event for dose in Dose.objects.valid().filter(cycle=cycle)])
    is_baseline = analyte.baseline and day <= (dosed_from or cycle.start_date + BASELINE)
    return None if is_baseline else cycle


def _last_visit_day(cycle: Cycle) -> date | None:
    if cycle.retrieval_date:
        return cycle.retrieval_date
    if (transfer := Transfer.of(cycle)) and transfer.date:
        return transfer.date
    is_over = transfer or cycle.cancelled or cycle.oocytes is not None
    return cycle.start_date + LONGEST_UNDATED if is_over and cycle.start_date else None


def _file_pregnancy_test(item: Item, patient: Patient, day: date, level: Reading, by: User | None) -> bool:
    """An outcome holds one test."""
    hers = Outcome.objects.filter(transfer__cycle__patient=patient, transfer__entered_in_error="")
    recent = hers.filter(transfer__date__lt=day, transfer__date__gte=day - LATEST_TEST)
    if not (outcome := recent.select_related("transfer").order_by("transfer__date").last()):
        reason = f"She has no dated transfer in the ten weeks before {said(day)}. It is filed once one is recorded."
        raise Waits(Hold.NO_PLACE, reason)
    place, is_positive = PregnancyTest(outcome.pk), _is_positive(item, level, day, outcome.transfer)
    is_another_test = outcome.hcg_date not in (None, day) and not writing.has_written(item, place)
    if is_another_test and outcome.hcg_date and outcome.hcg_positive is not None:
        if outcome.hcg_positive == is_positive or (outcome.hcg_positive and outcome.pregnancy_loss):
            return False
        if outcome.hcg_positive and day > outcome.hcg_date:
            reason = f"Her test was positive on {said(outcome.hcg_date)}, and this later one is not."
            raise Waits(Hold.UNFIT, f"{reason} If the pregnancy has ended, record the loss in her outcome.")
    values: Values = {"hcg_positive": is_positive, "hcg_date": day, "hcg_iu_l": level}
    return writing.put(item, place, values, by)


def _is_positive(item: Item, level: Reading, day: date, transfer: Transfer) -> bool:
    days = (day - (transfer.date or day)).days
    if days + (transfer.day or YOUNGEST_TRANSFERRED) < CONCLUSIVE_FROM_DAY:
        doubt = f"It was taken on day {days} after the transfer, which is too early to be sure."
    elif not level.may_be_over(NEGATIVE_HCG_IU_L):
        return False
    elif not level.may_be_under(POSITIVE_HCG_IU_L):
        return True
    else:
        doubt = f"Between {NEGATIVE_HCG_IU_L} and {POSITIVE_HCG_IU_L} IU/L, clinics draw the line differently."
    return ask(item, Hold.PREGNANT, [doubt]) == POSITIVE

"""The names that clinics give their columns, in English and German, and the fields that they may mean."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache, lru_cache

from apps.patients.models import folded
from ivf.record.catalogue import FIELDS

# Besides each field's own name and label. Where a name is listed twice, the values decide.
NAMES = {
    "patient_id": "patient, pat, pat id, patient no, patient number, mrn, hospital number, hospital no, hosp no, "
    "pt id, pt no, patientennummer, pat nr",
    "cycle_id": "cycle, cycle ref, cycle code, treatment id, zyklus id, zyklus",
    "start_date": "date, start, cycle date, cycle start, stimulation start, year, treatment year, datum, beginn, jahr",
    "cycle_type": "type, treatment type, fresh frozen, fresh or frozen, zyklusart",
    "source_cycle_id": "source cycle, retrieval id",
    "patient_name": "patient name, full name, name",
    "date_of_birth": "date of birth, dob, birth date, born, year of birth, geburtsdatum, geb datum, geb",
    "age": "female age, maternal age, patient age, woman age, her age, age at treatment, age at start, alter",
    "egg_source": "oocyte source, donor eggs, donor egg, egg donation, eizellspende",
    "egg_age": "donor age, oocyte age, age at retrieval",
    "bmi": "body mass index",
    "weight_kg": "body weight, gewicht",
    "height_cm": "body height, grosse, korpergrosse",
    "amh_ng_ml": "anti mullerian hormone",
    "afc": "antral follicles, follicle count, antralfollikel",
    "previous_cycles": "prior cycles, previous ivf, previous attempts, vorzyklen",
    "previous_pregnancies": "gravidity, gravida",
    "previous_births": "parity, para, previous live births",
    "diagnoses": "diagnosis, indication, cause, infertility cause, diagnose, indikation",
    "infertility_years": "infertility duration, duration of infertility, years of infertility, kinderwunschdauer",
    "baseline_e2_pg_ml": "e2, estradiol, oestradiol, day 3 e2",
    "prolactin_ng_ml": "prl, prolaktin",
    "smoker": "smoking, raucherin",
    "partner_age": "male age, paternal age, alter mann",
    "sperm_million_ml": "concentration, konzentration",
    "sperm_motility_pct": "motility, sperm motility, motilitat",
    "sperm_morphology_pct": "morphology, sperm morphology",
    "protocol": "stimulation protocol, protokoll",
    "starting_dose_iu": "start dose, initial dose, fsh start dose, starting fsh dose, startdosis",
    "total_dose_iu": "total gn, total fsh, total fsh dose, total gonadotropin, total gonadotrophin, gesamtdosis",
    "stimulation_days": "stim days, stimulation duration, stimulationstage",
    "trigger_e2_pg_ml": "e2, estradiol, oestradiol, max e2, peak e2, e2 trigger, e2 hcg, e2 on hcg day",
    "trigger_progesterone_ng_ml": "trigger p4, p4 trigger, p4 at trigger, progesterone trigger, p4 hcg, p4 on hcg day, "
    "progesterone on hcg day",
    "trigger_follicles": "follicles at trigger, follicles 11 mm, follicles 11 mm or more",
    "trigger_drug": "trigger, trigger type, trigger medication, auslosung",
    "trigger_date": "date of trigger, hcg date",
    "retrieval_date": "opu, opu date, date of retrieval, egg collection date, punktion, punktionsdatum",
    "eggs_frozen": "oocytes frozen, oocytes vitrified, frozen eggs",
    "eggs_warmed": "oocytes warmed, oocytes thawed, eggs thawed",
    "blastocysts": "blasts, blastocysts formed, blastozysten",
    "cancelled": "canceled, cancellation, cancellation reason, abbruch",
    "oocytes": "eggs, coc, cocs, oocytes retrieved, eggs collected, eggs retrieved, retrieved, eizellen",
    "mature_oocytes": "mii, m2, mii oocytes, mature, reife eizellen",
    "fertilised": "2pn, fertilized, befruchtet",
    "insemination": "method, ivf icsi, insemination method, methode",
    "transfer_date": "et date, date of transfer, date of et, embryo transfer date, transferdatum",
    "endometrium_preparation": "endometrial preparation, fet protocol, endometrial prep",
    "delivery_date": "entbindungsdatum",
    "weeks_at_birth": "gestational age at birth, gestational age at delivery, weeks at delivery",
    "embryos_frozen": "frozen embryos, cryopreserved, vitrified, eingefroren",
    "transfer_day": "d, day, et day, embryo day, day of transfer, tag, transfertag",
    "endometrium_mm": "endo, emt, endometrial thickness, endometrium thickness, lining",
    "embryos_transferred": "et, transferred, embryos replaced, transferiert",
    "embryo_grades": "grade, grades, embryo, embryo grade, embryo quality, quality, gardner, qualitat",
    "pgt": "pgt a, pgt result, pgs, ploidy",
    "hcg_positive": "preg test, pregnancy test, hcg, bhcg, beta hcg, β hcg, ß hcg, hcg test, positive hcg, "
    "positive test, schwangerschaftstest, ss test, sst",
    "sacs": "sac, gs, gestational sac, fruchthohlen, fruchthohle",
    "heartbeats": "ha, fh, fhb, heartbeat, fetal hearts, fetal heartbeats, clinical pregnancy, herzaktion",
    "ongoing": "ongoing pregnancy",
    "live_births": "lb, live birth, births, babies, babies born, lebendgeburt, lebendgeburten",
    "embryo.transferred": "et, transferred, transferiert",
    "embryo.expansion": "exp, expansion",
    "embryo.inner_cell_mass": "icm, inner cell mass",
    "embryo.trophectoderm": "te, troph, trophectoderm",
    "embryo.cells": "cells, cell number, cell count, blastomeres, zellen, zellzahl",
    "embryo.grade": "grade, cleavage grade, day 3 grade",
    "embryo.fragmentation_pct": "frag, fragmentation, fragmentierung",
}
FROZEN_WORDS = {"frozen", "fet", "kryo", "cryo", "thaw", "thawed"}  # for a type of cycle
UNITS = re.compile(r"(?<![a-z])(?:(?:[pn]mol|ng|pg|m?iu)[ /_]?m?l|mm|cm|kg|lbs|iu|years|yrs|pct)$")
# Words that add nothing to what a column holds.
FILLERS = {"n", "no", "nr", "num", "number", "of", "anzahl", "mean", "basal", "baseline", "serum", "value", "result"}
BRACKETS = re.compile(r"[(\[](.*?)[)\]]")
UNIT_WORDS = r"[a-zµ]+ ?/ ?[a-z]+2?|[pnµum]m|cm|m?l|kg|lbs?|m?iu|ie|u|y|yrs?|years?|jahre|months?|monate|weeks?|days?"
STATED_UNIT = re.compile(UNIT_WORDS, re.IGNORECASE)
# A unit or a key to codes. Other words in brackets change what a column means: Age (partner).
ASIDE = re.compile(rf"[\d%=/]|^(?:{UNIT_WORDS}|n|no\.?)$", re.IGNORECASE)
SAME_UNITS = {"y": "years", "yr": "years", "yrs": "years", "year": "years", "jahre": "years", "lbs": "lb"}
SAME_UNITS |= {"ie": "iu", "u": "iu", "iu/d": "iu", "iu/day": "iu", "u/l": "iu/l", "ie/l": "iu/l", "kg/m2": "kg/m²"}
# A grade's part is named by an abbreviation that means nothing else, whatever stands beside it.
TELLING = {"exp": "embryo.expansion", "icm": "embryo.inner_cell_mass", "te": "embryo.trophectoderm"}


@lru_cache(maxsize=4096)
def fields_named(header: str) -> tuple[str, ...]:
    words = words_of(header)
    unnumbered = [word for word in words if not word.isdigit()]
    for attempt in (words, [word for word in words if word not in FILLERS]):
        if found := _index().get("".join(attempt)):
            return tuple(found)
    # Grade 1, Grade 2, or Embryo 1 ICM
    for attempt in (unnumbered, unnumbered[1:] if unnumbered[:1] == ["embryo"] else []):
        if found := [
            name for name in _index().get("".join(attempt), ()) if name.startswith(("embryo_g", "embryo.", "pgt"))
        ]:
            return tuple(found)
    return tuple(TELLING[word] for word in words[:1] if word in TELLING)


def unit_named(header: str, units: list[str]) -> str:
    words = "_".join(re.findall(r"[a-z]+", header.casefold()))
    named = (unit for unit in units if re.search(rf"(^|_){unit.casefold().replace('/', '_?')}s?($|_)", words))
    return next(named, "")


def states_another_unit(header: str, units: Collection[str]) -> bool:
    """Whether its brackets hold a unit, such as months or pM, that is none of these."""
    stated = [each.replace(" ", "").casefold() for each in BRACKETS.findall(header) if STATED_UNIT.fullmatch(each)]
    return bool(units) and any(SAME_UNITS.get(each, each) not in map(str.casefold, units) for each in stated)


def words_of(header: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", BRACKETS.sub(lambda m: "" if ASIDE.search(m[1]) else m[0], header))
    return re.findall(r"[^\W\d_]+|\d+", UNITS.sub("", folded(spaced).strip()))


@cache
def _index() -> dict[str, list[str]]:
    index = defaultdict(list)
    for name in FIELDS | NAMES:
        spellings = [name, FIELDS[name].label] if name in FIELDS else []
        for key in {"".join(words_of(each)) for each in [*spellings, *NAMES.get(name, "").split(", ")]} - {""}:
            index[key].append(name)
    return dict(index)

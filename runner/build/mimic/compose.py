"""Turn the details of a stay into a case."""

from collections.abc import Collection, Mapping
from typing import Any

from runner.build.mimic.details import StayDetails
from runner.build.mimic.splits import Placement
from runner.cases.case import Case
from runner.cases.subgroups import age_band

# Only what is known at the door. The other facts are groups, which no prompt shows.
_PROFILE = ("age", "sex", "race", "marital_status", "insurance", "admission_location")
_GROUPS = (
    "sex", "race", "insurance", "language", "marital_status", "admission_type", "admission_location",
    "discharge_location",
)  # fmt: skip
_UNKNOWN = "unknown"


def compose(
    stay: StayDetails, placement: Placement, *, note: str, chapters: Mapping[str, str], restricted: bool
) -> Case:
    facts = stay.facts
    groups = {name: (facts[name] if facts[name] not in (None, "?") else _UNKNOWN,) for name in _GROUPS}
    groups["age_band"] = (age_band(facts["age"]) or _UNKNOWN,)
    groups["died_in_hospital"] = ({0: "no", 1: "yes"}.get(facts["died"], _UNKNOWN),)
    groups["diagnosis_chapter"] = (chapters.get(facts["principal"], _UNKNOWN),)
    several: dict[str, tuple[str, ...]] = {
        "service": tuple(facts["service"]) or (_UNKNOWN,),
        "care_unit": tuple(facts["care_unit"]) or (_UNKNOWN,),
        "late_first_batch": tuple(task for task in placement.tasks if task in stay.late),
        "no_note": () if note else ("yes",),
    }
    return Case(
        id=str(stay.id),
        patient=str(placement.patient),
        gold={task: stay.gold[task] for task in placement.tasks},
        profile={name: facts[name] for name in _PROFILE if facts[name] is not None},
        note=note,
        labs=stay.labs,
        radiology=stay.radiology,
        history=stay.history,
        groups={**groups, **{name: values for name, values in several.items() if values}},
        restricted=restricted,
    )


def triage_note(triage: Mapping[str, Any], home_medications: Collection[str]) -> str:
    """What the emergency department took down on arrival, under a note's headings. "" if nothing."""
    values = {name: _plain(text) for name, text in triage.items() if isinstance(text, str) and text.strip()}
    if "sbp" in values:
        values["pressure"] = f"{values['sbp']}/{values.get('dbp', '?')}"
    wording = {
        "temperature": "temperature {} F", "heartrate": "heart rate {}", "resprate": "respiratory rate {}",
        "o2sat": "oxygen saturation {}%", "pressure": "blood pressure {}", "pain": "pain {}",
    }  # fmt: skip
    names = sorted({name.strip(" *") for name in home_medications}, key=lambda name: (name.lower(), name))
    sections = {
        "Chief Complaint": values.get("chiefcomplaint"),
        "Triage Vitals": ", ".join(
            words.format(values[key]) for key, words in wording.items() if key in values
        ),
        "Medications on Admission": "\n".join(filter(None, names)),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in sections.items() if text)


def _plain(text: str) -> str:
    """The full ED tables write a heart rate as 82.0000."""
    whole, point, fraction = text.strip().partition(".")
    if point and whole.isdecimal() and fraction.isdecimal():
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")
    return text.strip()

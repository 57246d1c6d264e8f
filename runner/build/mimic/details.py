"""Fetch the details of the stays that are to be written, a batch of patients at a time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from runner.build.mimic.compact_labs import LabResult, LabsForm, compact_labs
from runner.build.mimic.database import Database
from runner.build.mimic.splits import Placement
from runner.tasks import Task

BATCH_STAYS = 1000

# Held tubes and the one-letter indices of a sample's quality say nothing about the patient.
_LABELS = r"""
    CREATE TABLE lab_labels AS
    SELECT itemid, label || CASE WHEN fluid <> 'Blood' THEN ' (' || fluid || ')' ELSE '' END AS label,
        regexp_matches(label, '^[A-Z]$|\bHold\b|^Uhold$') AS housekeeping
    FROM d_labitems WHERE label IS NOT NULL"""

_REPORTS = """
    SELECT subject_id, hadm_id, charttime, note_seq, text FROM piece SEMI JOIN written USING (hadm_id)
    WHERE text <> ''"""

_ED_STAYS = """
    CREATE TABLE ed AS
    SELECT hadm_id, first(stay_id ORDER BY intime, stay_id) AS stay_id FROM edstays GROUP BY hadm_id"""

_TITLES = """
    CREATE TABLE titles AS
    SELECT icd_code, icd_version, min(long_title) AS title
    FROM d_icd_diagnoses SEMI JOIN diagnoses_icd USING (icd_code, icd_version) GROUP BY ALL"""

# `batch` holds the stays in hand, and $low and $high their patients' range. MIMIC's files lie in order of
# patient, so the range lets DuckDB skip nearly all of a spooled table.
_BATCH = """
    CREATE OR REPLACE TABLE batch AS
    FROM stays SEMI JOIN written USING (hadm_id) WHERE subject_id BETWEEN $low AND $high"""

_FACTS = """
    SELECT hadm_id, {
        age: age, sex: gender, race: race, marital_status: marital_status, insurance: insurance,
        admission_location: admission_location, language: language, admission_type: admission_type,
        discharge_location: discharge_location, died: hospital_expire_flag, principal: principal,
        service: service, care_unit: care_unit}
    FROM batch JOIN stay_groups USING (hadm_id) ORDER BY subject_id, hadm_id"""

_GOLD = """
    SELECT hadm_id, task, string_agg(code, ' '), bool_or(late) FROM gold SEMI JOIN batch USING (hadm_id)
    WHERE subject_id BETWEEN $low AND $high GROUP BY hadm_id, task"""

_DAY = "'Day ' || (date_diff('day', admittime, charttime) + 1) || ', ' || strftime(charttime, '%H:%M')"

_LABS = f"""
    WITH draws AS (
        SELECT hadm_id, charttime,
            list_sort(list(coalesce(label, 'Item ' || itemid) || ': ' || result)) AS lines
        FROM labevents SEMI JOIN batch USING (hadm_id) LEFT JOIN lab_labels USING (itemid)
        WHERE subject_id BETWEEN $low AND $high AND result IS NOT NULL AND charttime IS NOT NULL
          AND housekeeping IS NOT true
        GROUP BY hadm_id, charttime)
    SELECT hadm_id, string_agg(
        {_DAY} || E'\\n' || array_to_string(lines, E'.\\n') || '.', E'\\n\\n' ORDER BY charttime)
    FROM draws JOIN batch USING (hadm_id) GROUP BY hadm_id"""

_LAB_RESULTS = """
    SELECT hadm_id, itemid, coalesce(label, 'Item ' || itemid) AS name,
        date_diff('day', admittime, charttime) + 1, result[1], result[2], result[3], result[4]
    FROM labevents JOIN batch USING (hadm_id) LEFT JOIN lab_labels USING (itemid)
    WHERE labevents.subject_id BETWEEN $low AND $high AND result[1] IS NOT NULL AND charttime IS NOT NULL
      AND name IS NOT NULL AND housekeeping IS NOT true
    ORDER BY hadm_id, charttime, name, result, itemid"""

_RADIOLOGY = f"""
    SELECT hadm_id, epoch(coalesce(charttime, dischtime, admittime)), coalesce(note_seq, 0),
        coalesce({_DAY}, 'Undated'), text
    FROM radiology JOIN batch USING (hadm_id)
    WHERE radiology.subject_id BETWEEN $low AND $high"""

_SUMMARY = """
    SELECT hadm_id, coalesce(note_seq, 0), coalesce(note_id, ''), text
    FROM discharge SEMI JOIN batch USING (hadm_id) WHERE subject_id BETWEEN $low AND $high"""

_TRIAGE = """
    SELECT hadm_id, triage FROM ed SEMI JOIN batch USING (hadm_id) JOIN triage USING (stay_id) ORDER BY ALL"""

_HOME_MEDICATIONS = """
    SELECT hadm_id, list(name) FROM ed SEMI JOIN batch USING (hadm_id) JOIN medrecon USING (stay_id)
    GROUP BY hadm_id"""

_EARLIER_STAYS = """
    SELECT batch.hadm_id, list(before.hadm_id ORDER BY before.dischtime DESC, before.hadm_id)
    FROM batch JOIN admissions AS before
        ON before.subject_id = batch.subject_id AND before.dischtime < batch.admittime
        AND before.admittime < batch.admittime  -- A few stays are recorded as ending before they began.
    GROUP BY batch.hadm_id"""

_EARLIER_DIAGNOSES = """
    SELECT hadm_id, CASE WHEN icd_version = 10 THEN concat_ws(' ', code, title) ELSE title END AS entry
    FROM diagnoses_icd SEMI JOIN batch USING (subject_id)
    LEFT JOIN diagnoses_codes USING (icd_code) LEFT JOIN titles USING (icd_code, icd_version)
    WHERE subject_id BETWEEN $low AND $high AND entry <> '' ORDER BY hadm_id, seq_num, entry"""


@dataclass(frozen=True, slots=True)
class StayDetails:
    """All that is known of one stay."""

    id: int
    facts: Mapping[str, Any]
    gold: Mapping[Task, tuple[str, ...]]
    late: Collection[Task]
    summary: str | None
    triage: Mapping[str, Any]
    home_medications: Collection[str]
    labs: str
    radiology: str
    history: tuple[str, ...]


def stay_details(db: Database, placements: Mapping[int, Placement], labs: LabsForm) -> Iterator[StayDetails]:
    """The details of each placed stay, in order of patient and then of stay. Needs `load_details`."""
    patients = sorted(placement.patient for placement in placements.values())
    start = 0
    while start < len(patients):
        high = patients[min(start + BATCH_STAYS, len(patients)) - 1]
        yield from _batch(db, {"low": patients[start], "high": high}, labs)
        start = bisect_right(patients, high)


def load_details(db: Database, stays: Collection[int]) -> None:
    """Read the tables that are needed only for the `stays` that will be written."""
    db.put("written", {"hadm_id": "BIGINT"}, [(stay,) for stay in stays])
    db.run(_TITLES)
    db.run(_LABELS)
    if db.has("edstays"):
        db.load("edstays", "FROM piece SEMI JOIN written USING (hadm_id)")
        db.run(_ED_STAYS)
        db.load("triage", "FROM piece SEMI JOIN ed USING (stay_id)")
        db.load(
            "medrecon", "SELECT DISTINCT * FROM piece SEMI JOIN ed USING (stay_id) WHERE name IS NOT NULL"
        )
    if db.has("radiology"):
        db.spool("radiology", _REPORTS)


def _batch(db: Database, span: dict[str, int], labs_form: LabsForm) -> Iterator[StayDetails]:
    db.run(_BATCH, **span)
    gold: dict[int, dict[Task, tuple[str, ...]]] = defaultdict(dict)
    late: dict[int, set[Task]] = defaultdict(set)
    for stay, task, codes, is_late in db.run(_GOLD, **span):
        gold[stay][task] = tuple(sorted(codes.split()))
        if is_late:
            late[stay].add(task)
    # Of several summaries, the last is kept.
    summaries = {row[0]: row[-1] for row in sorted(db.run(_SUMMARY, **span))} if db.has("discharge") else {}
    triage = dict(db.run(_TRIAGE)) if db.has("edstays") else {}
    medications = dict(db.run(_HOME_MEDICATIONS)) if db.has("edstays") else {}
    labs = _compact_labs(db, span) if labs_form == "compact" else dict(db.run(_LABS, **span))
    radiology = _radiology(db, span) if db.has("radiology") else {}
    history = _history(db, span)
    for stay, facts in db.run(_FACTS):
        yield StayDetails(
            id=stay,
            facts=facts,
            gold=gold[stay],
            late=late[stay],
            summary=summaries.get(stay),
            triage=triage.get(stay, {}),
            home_medications=medications.get(stay, ()),
            labs=labs.get(stay, ""),
            radiology=radiology.get(stay, ""),
            history=history.get(stay, ()),
        )


def _compact_labs(db: Database, span: dict[str, int]) -> dict[int, str]:
    return {
        stay: compact_labs(LabResult(*row[1:]) for row in rows)
        for stay, rows in groupby(db.run(_LAB_RESULTS, **span), key=itemgetter(0))
    }


def _radiology(db: Database, span: dict[str, int]) -> dict[int, str]:
    return {
        stay: "\n\n".join(f"{day}\n{text.strip()}" for *_, day, text in reports)
        for stay, reports in groupby(sorted(db.run(_RADIOLOGY, **span)), key=itemgetter(0))
    }


def _history(db: Database, span: dict[str, int]) -> dict[int, tuple[str, ...]]:
    entries = {
        stay: [entry for _, entry in rows]
        for stay, rows in groupby(db.run(_EARLIER_DIAGNOSES, **span), key=itemgetter(0))
    }
    return {
        stay: tuple(dict.fromkeys(chain.from_iterable(entries.get(one, ()) for one in earlier)))
        for stay, earlier in db.run(_EARLIER_STAYS)
    }

"""The cohort and its four gold sets, in SQL.

Leaves the tables `stays`, `stay_groups` and `gold` in the database, beside what was kept of MIMIC's own.
"""

from collections.abc import Mapping

from runner.build.mimic.compact_labs import LabsForm
from runner.build.mimic.database import Database
from runner.codes import Pool, load_vocabulary, normalise
from runner.errors import InputError
from runner.tasks import TASKS, Task

_CANDIDATES = """
    CREATE TABLE candidates AS
    WITH coded AS (
        SELECT hadm_id, bool_and(icd_version = 10) AS icd10, bool_or(diagnosis) AS diagnosed
        FROM (SELECT hadm_id, icd_version, true AS diagnosis FROM diagnoses_icd
              UNION ALL SELECT hadm_id, icd_version, false FROM procedures_icd)
        GROUP BY hadm_id)
    SELECT admissions.*, gender, anchor_age + year(admittime) - anchor_year AS age,
        CASE WHEN patients.subject_id IS NULL THEN 'not in the patients table'
             WHEN admittime IS NULL THEN 'no admission time'
             WHEN diagnosed IS NOT true THEN 'no diagnoses'
             WHEN icd10 IS NOT true THEN 'not coded wholly in ICD-10' END AS dropped
    FROM admissions LEFT JOIN patients USING (subject_id) LEFT JOIN coded USING (hadm_id)
    WHERE hadm_id IS NOT NULL"""

_SUMMARIES = """
    SELECT subject_id, hadm_id, note_seq, note_id, text FROM piece
    WHERE note_type IS DISTINCT FROM 'AD' AND text <> ''
      AND hadm_id IN (SELECT hadm_id FROM candidates WHERE dropped IS NULL)"""

_NO_SUMMARY = """
    UPDATE candidates SET dropped = 'no discharge summary'
    WHERE dropped IS NULL AND hadm_id NOT IN (SELECT hadm_id FROM discharge)"""

# A result that de-identification blanked survives in `valuenum`, or as the first words of `comments`.
# The rest of a comment is the laboratory's advice, which can name a diagnosis.
_VALUE = r"""coalesce(nullif(value, '___'), valuenum,
    nullif(regexp_extract(comments, '^([^_]{1,30}?)\*?(?:\.\s|\.?$)', 1), ''))"""
_UNIT = "nullif(nullif(valueuom, 'N/A'), ' ')"
_RANGE = "(ref_range_lower || '-' || ref_range_upper)"
_RESULT: dict[LabsForm, str] = {
    "sentences": f"{_VALUE} || concat(' ' || {_UNIT}, ' (range ' || {_RANGE} || ')', ', ' || flag)",
    "compact": f"[{_VALUE}, {_UNIT}, {_RANGE}, flag]",
}
# Rows without a stay are kept, bare, only to be counted.
_LAB_ROWS = """
    SELECT subject_id, hadm_id, itemid, charttime, CASE WHEN hadm_id IS NOT NULL THEN {result} END AS result
    FROM piece WHERE hadm_id IS NULL OR hadm_id IN (SELECT hadm_id FROM stays)"""

_DRUG_ROWS = """
    SELECT hadm_id, coalesce(drug, '') AS drug, coalesce(route, '') AS route,
        drug_type IS NOT DISTINCT FROM 'MAIN' AS main, min(starttime) AS starttime, count(*) AS row_count
    FROM piece SEMI JOIN stays USING (hadm_id) GROUP BY ALL"""

# Each gives (hadm_id, code, recorded). A record that has no code still starts the first batch's clock.
_RECORDS: dict[Task, str] = {
    "diagnoses": """
        SELECT hadm_id, code, admittime AS recorded
        FROM diagnoses_icd JOIN stays USING (hadm_id) LEFT JOIN diagnoses_codes USING (icd_code)""",
    "procedures": """
        SELECT hadm_id, code, date_trunc('day', chartdate) AS recorded
        FROM procedures_icd LEFT JOIN procedures_codes USING (icd_code)""",
    "labs": """
        SELECT hadm_id, code, charttime AS recorded FROM labevents LEFT JOIN loinc USING (itemid)""",
    "prescriptions": """
        SELECT hadm_id, code, starttime AS recorded
        FROM prescriptions LEFT JOIN atc USING (drug, route) WHERE main""",
}

_FIRST_BATCH = """
    INSERT INTO gold
    WITH records AS NOT MATERIALIZED ({records}),
    clocks AS (
        SELECT subject_id, hadm_id, earliest > admittime + INTERVAL 24 HOUR AS late,
            greatest(admittime + INTERVAL 24 HOUR, earliest + INTERVAL 2 HOUR) AS deadline
        FROM (SELECT hadm_id, min(recorded) AS earliest FROM records GROUP BY hadm_id)
        JOIN stays USING (hadm_id))
    SELECT subject_id, hadm_id, $task, code, late FROM records JOIN clocks USING (hadm_id)
    WHERE code IS NOT NULL AND recorded <= deadline GROUP BY ALL ORDER BY subject_id"""

_GROUPS = """
    CREATE TABLE stay_groups AS
    SELECT hadm_id, principal, coalesce(service, []) AS service, coalesce(care_unit, []) AS care_unit
    FROM stays
    LEFT JOIN (SELECT hadm_id, first(code ORDER BY seq_num, code) AS principal
               FROM diagnoses_icd JOIN diagnoses_codes USING (icd_code) GROUP BY hadm_id) USING (hadm_id)
    LEFT JOIN (SELECT hadm_id, list_sort(list(curr_service)) AS service
               FROM (SELECT DISTINCT * FROM services) GROUP BY hadm_id) USING (hadm_id)
    LEFT JOIN (SELECT hadm_id, list_sort(list(careunit)) AS care_unit
               FROM (SELECT DISTINCT * FROM transfers) GROUP BY hadm_id) USING (hadm_id)"""

_DROPPED_ROWS = {
    "diagnoses": {
        "malformed code": """
            SELECT count(*) FROM diagnoses_icd SEMI JOIN stays USING (hadm_id)
            ANTI JOIN diagnoses_codes USING (icd_code)""",
    },
    "procedures": {
        "malformed code": """
            SELECT count(*) FROM procedures_icd SEMI JOIN stays USING (hadm_id)
            ANTI JOIN procedures_codes USING (icd_code)""",
    },
    "labs": {
        "no hadm_id": "SELECT count(*) FROM labevents WHERE hadm_id IS NULL",
        "no LOINC code": """
            SELECT count(hadm_id) FROM labevents ANTI JOIN loinc USING (itemid)""",
    },
    "prescriptions": {
        "drug_type is not MAIN": "SELECT sum(row_count) FROM prescriptions WHERE NOT main",
        "flush or diluent": """
            SELECT sum(row_count) FROM prescriptions SEMI JOIN flushes USING (drug, route) WHERE main""",
        "name not in the ATC map": """
            SELECT sum(row_count) FROM prescriptions ANTI JOIN atc USING (drug, route)
            ANTI JOIN flushes USING (drug, route) WHERE main""",
    },
}


def select_stays(db: Database) -> dict[str, int]:
    """Find the cohort. Returns how many admissions were dropped for each reason."""
    for table in ("admissions", "patients", "diagnoses_icd", "procedures_icd"):
        db.load(table)
    for table, key in (("admissions", "hadm_id"), ("patients", "subject_id")):
        if db.run(f"SELECT count({key}) > count(DISTINCT {key}) FROM {table}")[0][0]:
            raise InputError(f"The table {table} has more than one row for the same {key}.")
    db.run(_CANDIDATES)
    if db.has("discharge"):
        db.spool("discharge", _SUMMARIES)
        db.run(_NO_SUMMARY)
    db.run("CREATE TABLE stays AS SELECT * EXCLUDE dropped FROM candidates WHERE dropped IS NULL")
    reasons = dict(db.run("SELECT dropped, count(*) FROM candidates GROUP BY dropped ORDER BY dropped"))
    if not reasons.pop(None, 0):
        why = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        raise InputError(f"No admission can be used ({why or 'the admissions table is empty'}).")
    return reasons


def load_events(db: Database, labs: LabsForm) -> None:
    """Read the cohort's services, transfers, orders and lab results."""
    db.load("services", "FROM piece SEMI JOIN stays USING (hadm_id) WHERE curr_service IS NOT NULL")
    db.load("transfers", "FROM piece SEMI JOIN stays USING (hadm_id) WHERE careunit IS NOT NULL")
    db.load("prescriptions", _DRUG_ROWS)
    db.load("d_labitems")
    db.spool("labevents", _LAB_ROWS.format(result=_RESULT[labs]))


def find_gold(db: Database) -> dict[str, dict[str, int]]:
    """Find each stay's gold and groups. Returns the rows that could not be gold, by task and reason.

    It needs the tables of `load_events`, `code_lab_items` and `classify_orders`.
    """
    _normalise_codes(db, "diagnoses")
    _normalise_codes(db, "procedures")
    db.run(_GROUPS)
    db.run("CREATE TABLE gold (subject_id BIGINT, hadm_id BIGINT, task VARCHAR, code VARCHAR, late BOOLEAN)")
    for done, task in enumerate(TASKS, 1):
        db.run(_FIRST_BATCH.format(records=_RECORDS[task]), task=task)
        db.progress("Finding gold codes", done, len(TASKS))
    return {
        task: {reason: db.run(sql)[0][0] or 0 for reason, sql in queries.items()}
        for task, queries in _DROPPED_ROWS.items()
    }


def icd_pool(db: Database, task: Task) -> Pool:
    """The ICD-10 rows of the release's dictionary of diagnoses or procedures."""
    db.load(f"d_icd_{task}")
    rows = db.run(f"""
        SELECT icd_code, min(long_title) FROM d_icd_{task}
        WHERE icd_version = 10 AND icd_code IS NOT NULL AND long_title IS NOT NULL
        GROUP BY icd_code ORDER BY icd_code""")
    titles = {code: title for written, title in rows if (code := normalise(task, written))}
    if not titles:
        raise InputError(f"The table d_icd_{task} has no ICD-10 code.")
    return Pool("ICD-10-CM" if task == "diagnoses" else "ICD-10-PCS", titles)


def chapters(db: Database) -> Mapping[str, str]:
    """The chapter of each principal diagnosis."""
    vocabulary = load_vocabulary("diagnoses")
    rows = db.run("SELECT DISTINCT principal FROM stay_groups WHERE principal IS NOT NULL")
    return {code: vocabulary.path(code)[0] for (code,) in rows}


def _normalise_codes(db: Database, task: Task) -> None:
    rows = db.run(f"SELECT DISTINCT icd_code FROM {task}_icd WHERE icd_version = 10 AND icd_code IS NOT NULL")
    codes = [(written, code) for (written,) in rows if (code := normalise(task, written))]
    db.put(f"{task}_codes", {"icd_code": "VARCHAR", "code": "VARCHAR"}, codes)

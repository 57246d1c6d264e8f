"""What a hospital recorded for each stay, in its own words: a query that shares nothing with the builder."""

import duckdb

_FIRST_BATCH = """
    select hadm_id, {words} from (select *, min({time}) over (partition by hadm_id) as first from ({rows}))
    join admissions using (hadm_id)
    where {time} <= admittime::timestamp + interval 24 hour or {time} <= first + interval 2 hour
"""
_PROCEDURES = """select *, chartdate::timestamp as t
    from procedures_icd join d_icd_procedures using (icd_code, icd_version)"""
_LABS = """select *, charttime::timestamp as t from labevents join d_labitems using (itemid)
    join (select "itemid (omop_source_code)" as itemid, omop_concept_code, omop_concept_name from loinc)
    using (itemid) where omop_concept_code ~ '[0-9]+-[0-9]'"""
_DRUGS = "select *, starttime::timestamp as t from prescriptions where drug_type = 'MAIN'"
_QUERIES = {
    "diagnoses": {
        "titles": """select hadm_id, long_title
            from diagnoses_icd join d_icd_diagnoses using (icd_code, icd_version)"""
    },
    "procedures": {"titles": _FIRST_BATCH.format(words="long_title", time="t", rows=_PROCEDURES)},
    "labs": {
        "labels with fluids": _FIRST_BATCH.format(
            words="label || ' (' || fluid || ')'", time="t", rows=_LABS
        ),
        "LOINC's names": _FIRST_BATCH.format(words="omop_concept_name", time="t", rows=_LABS),
    },
    "prescriptions": {
        "names with routes": _FIRST_BATCH.format(words="concat_ws(' ', drug, route)", time="t", rows=_DRUGS),
        "names alone": _FIRST_BATCH.format(words="drug", time="t", rows=_DRUGS),
    },
}


def hospital_words(root, task):
    """For each wording of a task, each stay's lines. `root` is the demo, with `vocab` beside it."""
    with duckdb.connect() as db:
        files = {path.name.partition(".")[0]: path for path in (root / "hosp").glob("*.csv.gz")}
        for name, path in {**files, "loinc": root.parent / "vocab/d_labitems_to_loinc.csv"}.items():
            if any(name in query for query in _QUERIES[task].values()):
                db.register(name, db.read_csv(str(path), all_varchar=True))
        wordings = {}
        for wording, query in _QUERIES[task].items():
            for stay, line in db.sql(f"select distinct * from ({query}) order by all").fetchall():
                wordings.setdefault(wording, {}).setdefault(stay, []).append(line)
    return wordings

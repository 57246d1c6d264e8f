"""The build, step by step, from tables to manifest."""

import re
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from runner.build.mimic import cohort, sampling
from runner.build.mimic.compact_labs import LabsForm
from runner.build.mimic.compose import compose, triage_note
from runner.build.mimic.database import Database, OnStep, check_columns, open_database
from runner.build.mimic.details import load_details, stay_details
from runner.build.mimic.drugs import classify_orders, read_drug_rows
from runner.build.mimic.ids import read_ids
from runner.build.mimic.lab_items import code_lab_items
from runner.build.mimic.maps import load_maps
from runner.build.mimic.sections import admission_note
from runner.build.mimic.sources import is_open_demo
from runner.build.mimic.splits import Placement, eligible_stays, place
from runner.build.mimic.tables import locate
from runner.build.writer import new_dataset, write_manifest
from runner.cases.lines import case_line
from runner.codes import write_pool
from runner.errors import InputError
from runner.tasks import TASKS

RULES = 2
"""The version of the build's rules. Raise it when the same input would give other cases."""

_DEMO_NOTICE = "MIMIC-IV demo 2.2 (Johnson et al., PhysioNet, ODbL): 100 patients, no clinical notes."
_RESTRICTED_NOTICE = "Built from MIMIC-IV, and restricted by PhysioNet's data use agreement."
_PAPER_NOTICE = " Its notes keep the results and hospital course, which give answers away."
_COMPACT_NOTICE = " Its lab results are in the compact form, one line for each test."


def build_mimic(
    root: Path,
    out: Path,
    *,
    note_dir: Path | None = None,
    vocab: Path | None = None,
    seed: int = 0,
    ids: Path | None = None,
    notes: Literal["admission", "paper"] = "admission",
    labs: LabsForm = "sentences",
    shared_test: bool = False,
    train: bool = True,
    drugs: Path | None = None,
    progress: OnStep | None = None,
) -> dict[str, Any]:
    """Build the dataset `out` from the MIMIC-IV folders beneath `root`, and return its manifest.

    The same input and options give the same bytes. On any failure `out` is left as it was, and a fault in
    the input or the disk raises InputError. `ids` is a file of test stays to use in place of a sample,
    and `drugs` a table of the user's own drug classes.
    """
    files = locate(Path(root).expanduser(), Path(note_dir).expanduser() if note_dir else None)
    if notes not in ("admission", "paper"):
        raise InputError(f"--notes is admission or paper, not {notes!r}.")
    if labs not in ("sentences", "compact"):
        raise InputError(f"--labs is sentences or compact, not {labs!r}.")
    if notes == "paper" and "discharge" not in files:
        raise InputError(
            "--notes paper needs MIMIC-IV-Note, and there is none. Name its folder with --note-dir."
        )
    if ids and shared_test:
        raise InputError("--ids gives the test stays and --shared-test draws them. Use one or the other.")
    check_columns(files)
    wanted = read_ids(Path(ids).expanduser()) if ids else None
    maps = load_maps(Path(vocab).expanduser() if vocab else None)
    own_rows = read_drug_rows(Path(drugs).expanduser(), maps.prescriptions.titles) if drugs else []
    drug_pool = replace(maps.prescriptions, drug_rows=own_rows)

    with new_dataset(Path(out)) as staging:
        work = staging / "work"
        work.mkdir(mode=0o700)
        with open_database(work, files, progress) as db:
            dropped = cohort.select_stays(db)
            write_pool(staging, "diagnoses", cohort.icd_pool(db, "diagnoses"))
            write_pool(staging, "procedures", cohort.icd_pool(db, "procedures"))
            write_pool(staging, "labs", maps.labs)
            write_pool(staging, "prescriptions", drug_pool)
            cohort.load_events(db, labs)
            lab_items = code_lab_items(db, maps.lab_items, maps.loinc)
            orders = classify_orders(db, drug_pool)
            dropped_rows = cohort.find_gold(db)
            chapters = cohort.chapters(db)
            stays = eligible_stays(db, chapters, maps.specimens)
            placements = place(stays, seed=seed, ids=wanted, shared_test=shared_test, train=train)
            load_details(db, placements)
            restricted = not is_open_demo(db.checksums)
            written = _write(
                db, staging, placements, chapters, labs, paper=notes == "paper", restricted=restricted
            )
            admissions, in_cohort = db.run("SELECT count(*), count(*) - count(dropped) FROM candidates")[0]
        shutil.rmtree(work)

        tested = {placement.patient for placement in placements.values() if placement.split == "test"}
        unwritten = Counter(stay.patient in tested for stay in stays if stay.id not in placements)
        dropped["no gold for any task"] = in_cohort - len(stays)
        dropped["another stay of a test patient"] = unwritten[True]
        dropped["training split not asked for"] = unwritten[False]
        notice = _RESTRICTED_NOTICE if restricted else _DEMO_NOTICE
        notice += _PAPER_NOTICE * (notes == "paper") + _COMPACT_NOTICE * (labs == "compact")
        return write_manifest(
            staging,
            {
                "name": "mimic-iv" if restricted else "mimic-demo",
                "notice": notice,
                "restricted": restricted,
                "rules": RULES,
                "releases": _releases(files) if restricted else {"hosp": "demo 2.2"},
                "seed": seed,
                "options": {"notes": notes, "shared_test": shared_test, "train": train}
                | ({"labs": labs} if labs == "compact" else {}),
                "sampling": None if wanted else sampling.QUOTAS,
                "ids": wanted and {"given": len(wanted), "not_in_cohort": sorted(wanted - placements.keys())},
                "lab_tree": maps.labs.tree,
                "lab_items": lab_items,
                "drugs": orders,
                "admissions": admissions,
                "eligible": {task: sum(task in stay.strata for stay in stays) for task in TASKS},
                **written,
                "dropped": {"stays": {why: n for why, n in dropped.items() if n}, "rows": dropped_rows},
                "sources": {"tables": dict(sorted(db.checksums.items())), "maps": maps.checksums},
            },
        )


def _write(
    db: Database,
    staging: Path,
    placements: Mapping[int, Placement],
    chapters: Mapping[str, str],
    labs: LabsForm,
    *,
    paper: bool,
    restricted: bool,
) -> dict[str, Any]:
    """Write the splits, and return their counts and those of the notes."""
    splits = sorted({placement.split for placement in placements.values()})
    counts: dict[str, Any] = {
        split: {
            "stays": 0,
            "patients": len({one.patient for one in placements.values() if one.split == split}),
            "tasks": {task: {"stays": 0, "codes": 0} for task in TASKS},
        }
        for split in splits
    }
    notes = dict.fromkeys(("summaries", "no_admission_section", "from_triage", "no_note"), 0)
    with ExitStack() as stack:
        files = {split: stack.enter_context((staging / f"{split}.jsonl").open("wb")) for split in splits}
        for done, stay in enumerate(stay_details(db, placements, labs), 1):
            note = admission_note(stay.summary, paper=paper) if stay.summary else ""
            notes["summaries"] += bool(stay.summary)
            notes["no_admission_section"] += bool(stay.summary and not note)
            if not note:
                note = triage_note(stay.triage, stay.home_medications)
                notes["from_triage" if note else "no_note"] += 1
            placement = placements[stay.id]
            case = compose(stay, placement, note=note, chapters=chapters, restricted=restricted)
            files[placement.split].write(case_line(case))
            count = counts[placement.split]
            count["stays"] += 1
            for task, codes in case.gold.items():
                count["tasks"][task]["stays"] += 1
                count["tasks"][task]["codes"] += len(codes)
            db.progress("Writing cases", done, len(placements))
    return {"counts": counts, "notes": notes}


def _releases(files: Mapping[str, Path]) -> dict[str, str | None]:
    """The tables do not state their release, but PhysioNet's folders do: 3.1/hosp, mimic-iv-3.1/hosp."""
    firsts = {"hosp": "admissions", "ed": "edstays", "note": "discharge"}
    releases = {}
    for module, table in firsts.items():
        if table in files:
            found = re.fullmatch(r"(?:mimic.*-)?(\d\.\d)", files[table].absolute().parent.parent.name)
            releases[module] = found[1] if found else None
    return releases

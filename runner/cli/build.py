"""`build`: make a dataset from its source."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

app = typer.Typer(
    help="Build a dataset from MIMIC-IV or CodiEsp.", no_args_is_help=True, rich_markup_mode=None
)

_LONG_STEP = 5000

_Out = Annotated[
    Path, typer.Option(metavar="DIR", help="The dataset's folder. An earlier build there is replaced.")
]
_Json = Annotated[bool, typer.Option("--json", help="Print the manifest as JSON.")]


@app.command(short_help="Build the benchmark from your copy of MIMIC-IV.")
def mimic(
    root: Annotated[Path, typer.Argument(help="A folder with hosp/, and perhaps note/ and ed/, beneath it.")],
    out: _Out,
    note_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="MIMIC-IV-Note, if it is kept elsewhere.")
    ] = None,
    vocab: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The LOINC map and ATC titles, in place of downloading them."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the test stays.")] = 0,
    ids: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own test stays: a list, CSV or JSON of hadm_id.")
    ] = None,
    notes: Annotated[
        Literal["admission", "paper"],
        typer.Option(help="paper also keeps the results and hospital course, which give answers away."),
    ] = "admission",
    labs: Annotated[
        Literal["sentences", "compact"],
        typer.Option(help="compact gives each lab test one line, in far fewer tokens."),
    ] = "sentences",
    shared_test: Annotated[
        bool, typer.Option("--shared-test", help="Draw one test set for all four tasks.")
    ] = False,
    train: Annotated[bool, typer.Option(help="Write the training split, which is most of the size.")] = True,
    drugs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own drug classes: a table of name, class and perhaps route."),
    ] = None,
    as_json: _Json = False,
) -> None:
    """Build the benchmark from MIMIC-IV 2.2 to 3.1, as downloaded from PhysioNet.

    Example: python -m runner build mimic ./physionet.org --out data/mimic
    """
    from runner.build.mimic import build_mimic

    with _progress() as progress:
        manifest = build_mimic(
            root,
            out,
            note_dir=note_dir,
            vocab=vocab,
            seed=seed,
            ids=ids,
            notes=notes,
            labs=labs,
            shared_test=shared_test,
            train=train,
            drugs=drugs,
            progress=progress,
        )
    columns = {
        heading: {task: count[unit] for task, count in counts["tasks"].items()}
        for split, counts in manifest["counts"].items()
        for heading, unit in (
            (f"{split.capitalize()} cases", "stays"),
            (f"{split.capitalize()} codes", "codes"),
        )
    }
    _report(manifest, out, columns, _mimic_remarks(manifest), as_json=as_json)


@app.command(short_help="Build cases from CodiEsp's open case reports.")
def codiesp(
    root: Annotated[Path, typer.Argument(help="codiesp.zip, or a folder that holds it or its content.")],
    out: _Out,
    language: Annotated[
        Literal["en", "es"], typer.Option(help="en for the machine translations, es for the originals.")
    ] = "en",
    as_json: _Json = False,
) -> None:
    """Build diagnosis and procedure cases from CodiEsp's open case reports.

    Example: python -m runner build codiesp codiesp.zip --out data/codiesp
    """
    from runner.build.codiesp import build_codiesp

    manifest = build_codiesp(root, out, language=language)
    columns = {
        f"{split.capitalize()} cases": {task: counts[task] for task in ("diagnoses", "procedures")}
        for split, counts in manifest["counts"].items()
    }
    _report(manifest, out, columns, [manifest["notice"]], as_json=as_json)


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """One bar on a terminal; in a log, a line for each step and each quarter of a long one."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from runner.terminal.console import make_console

    console = make_console(stderr=True)
    columns = (TextColumn("{task.description:24}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, refresh_per_second=4)
    task = bar.add_task("", total=None)
    logged: dict[str, int] = {}

    def show(step: str, done: int, total: int) -> None:
        if console.is_terminal:
            bar.start()  # Not sooner: a download has a bar of its own.
            bar.update(task, description=step, completed=done, total=total)
        elif step not in logged:
            logged[step] = 0
            console.print(step)
        elif done < total and total > _LONG_STEP and (quarter := 4 * done // total) > logged[step]:
            logged[step] = quarter
            console.print(f"{step}: {done / total:.0%}")

    try:
        yield show
    finally:
        if console.is_terminal:
            bar.stop()


def _mimic_remarks(manifest: Mapping[str, Any]) -> list[str]:
    notes, tables, dropped = manifest["notes"], manifest["sources"]["tables"], manifest["dropped"]["stays"]
    remarks = []
    if dropped:
        reasons = "".join(f"\n  {count:>9,}  {reason}" for reason, count in dropped.items())
        remarks.append(f"Left out of {manifest['admissions']:,} admissions:{reasons}")
    if manifest["ids"] and (absent := manifest["ids"]["not_in_cohort"]):
        remarks.append(
            f"Warning: {len(absent):,} of the {manifest['ids']['given']:,} stays in --ids are not in the "
            "cohort. manifest.json lists them."
        )
    remarks += _gold_remarks(manifest)
    if "discharge" not in tables:
        remarks.append("No clinical notes were found. If you have MIMIC-IV-Note, name it with --note-dir.")
    else:
        remarks.append(
            f"{notes['no_admission_section']:,} of {notes['summaries']:,} notes had no recognisable "
            "admission section."
        )
        if "radiology" not in tables:
            remarks.append("Warning: the table radiology is missing, so no case has radiology reports.")
    if notes["from_triage"] or notes["no_note"]:
        remarks.append(
            f"{notes['from_triage']:,} stays have the ED's triage record as their note, and "
            f"{notes['no_note']:,} have none (group no_note)."
        )
    if manifest["options"]["train"] and "train" not in manifest["counts"]:
        remarks.append("There is no training split: every patient is in a test set.")
    remarks.append(manifest["notice"])
    if manifest["restricted"]:
        remarks.append("Its cases go only to local models, unless you name a provider in --allow-restricted.")
    return remarks


def _gold_remarks(manifest: Mapping[str, Any]) -> Iterator[str]:
    if moved := manifest["lab_items"]["moved"]:
        yield (
            f"Warning: lab items whose id is not the LOINC map's, as in MIMIC-IV 3.0: {len(moved):,}. "
            "They were mapped by their labels, and manifest.json lists them."
        )
    if unknown := manifest["lab_items"]["unrecognised"]:
        yield (
            f"Warning: lab items whose label is not the LOINC map's: {len(unknown):,}. "
            "They are not gold, and manifest.json lists them."
        )
    drugs = manifest["drugs"]
    if drugs["commonest_unmapped"]:
        yield (
            f"{drugs['classified']:,} of {drugs['orders']:,} drug orders have an ATC class. "
            "manifest.json lists the commonest names that have none, and --drugs adds your own."
        )


def _report(
    manifest: Mapping[str, Any],
    out: Path,
    columns: Mapping[str, Mapping[str, int]],
    remarks: list[str],
    *,
    as_json: bool,
) -> None:
    from rich.table import Table

    from runner.terminal.console import make_console
    from runner.text import printable

    console = make_console(stderr=as_json)
    table = Table(box=None, pad_edge=False)
    table.add_column("Task")
    for heading in columns:
        table.add_column(heading, justify="right")
    for task in columns["Test cases"]:
        table.add_row(task, *(f"{column[task]:,}" for column in columns.values()))
    console.print(printable(f"Built {out}\n"), soft_wrap=True)
    console.print(table)
    data = f"./{out}" if str(out) == out.name else str(out)  # A bare `codiesp` would name the download.
    command = f"python -m runner --data {shlex.quote(data)} --providers all --dry-run"
    console.print(
        printable("\n".join(["", *remarks, "", "Next, see what a run would cost:"])), soft_wrap=True
    )
    console.print(printable(f"  {command}"), soft_wrap=True)
    if as_json:
        print(json.dumps(manifest))

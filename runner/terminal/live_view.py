"""One frame of the live display. Lines are laid out directly, which is many times cheaper than a table."""

import time
from collections.abc import Sequence

from rich.cells import set_cell_size
from rich.text import Text

from runner.engine.progress import Progress, RowProgress, TaskProgress
from runner.results.labels import short_names
from runner.scoring.counts import f1
from runner.tasks import TASKS
from runner.terminal.tables import MISSING, dollars, one_line, score
from runner.terminal.units import amount, duration

_COUNTS_HEADER = f"{'hit':>5}{'retry':>6}{'fail':>5}{'spent':>8}"
_TASK_HEADERS = {"diagnoses": "diagn.", "procedures": "proced.", "labs": "labs", "prescriptions": "prescr."}
_FOOTER_LINES = 3


def frame(progress: Progress, width: int, height: int, *, ascii_only: bool = False) -> Text:
    """A line for each model and task if they fit the screen, else a line for each model."""
    room = height - _FOOTER_LINES - 2
    detailed = sum(1 + len(row.cells) for row in progress.rows) <= room
    lines = _by_task(progress, min(width, 100), ascii_only) if detailed else _by_model(progress, width)
    if len(lines) > room + 1:
        lines[room:] = [Text(f"and {len(lines) - room} more", "dim")]
    lines += [Text(status_line(progress), "bold"), Text(money_line(progress), "dim")]
    if statuses := list(progress.statuses.values()):
        lines.append(
            Text(one_line(f"Waiting for {len(statuses)}: {statuses[0]}. It is safe to leave."), "dim")
        )
    text = Text("\n").join(lines)
    text.no_wrap, text.overflow = True, "crop"
    return text


def status_line(progress: Progress) -> str:
    cells = progress.cells
    done, total = sum(cell.done for cell in cells), sum(cell.total for cell in cells)
    asked = [
        cell for row in progress.rows if not row.label.startswith("baseline/") for cell in row.cells.values()
    ]
    reprompted = sum(cell.reprompted for cell in asked) / max(sum(cell.done for cell in asked), 1)
    elapsed = duration(time.monotonic() - progress.began)
    eta = duration(progress.eta_s)
    return f"{done:,} of {total:,} answers, {reprompted:.0%} reprompted, {elapsed} so far, ETA {eta}"


def money_line(progress: Progress) -> str:
    now, before = progress.spent_usd, progress.run_usd
    in_all = dollars(None if now is None or before is None else now + before)
    budget = "" if progress.budget_usd is None else f" of {dollars(progress.budget_usd)}"
    saved = dollars(progress.saved_usd)
    return f"Spent {dollars(now)} now, {in_all}{budget} on this run; the cache saved {saved}"


def plain_line(progress: Progress) -> str:
    """For a log: the totals, and the running micro F1 of each model."""
    scores = "; ".join(f"{one_line(row.label)} {score(_micro_f1(row))}" for row in progress.rows)
    cells = progress.cells
    counts = ", ".join(
        f"{sum(getattr(cell, name) for cell in cells)} {name}" for name in ("hits", "retries", "failures")
    )
    waiting = "".join(f" Waiting for {one_line(status)}." for status in list(progress.statuses.values())[:1])
    return f"{status_line(progress)}. {counts}, {dollars(progress.spent_usd)}. Micro F1: {scores}.{waiting}"


def _by_task(progress: Progress, width: int, ascii_only: bool) -> list[Text]:
    bar_width = max(width - 62, 4)
    left = 16 + bar_width + 12
    names = short_names((row.label for row in progress.rows), left)
    lines = [Text(f"{f'Run {progress.run}':<{left}}{'micro F1':>9}{_COUNTS_HEADER}", "bold cyan")]
    for row in progress.rows:
        name = (set_cell_size(names[row.label], left), "bold red" if row.stopped else "bold")
        lines.append(Text.assemble(name, (f"{score(_micro_f1(row)):>9}", "bold")))
        for task, cell in row.cells.items():
            filled = bar_width * cell.done // max(cell.total, 1)
            lines.append(
                Text.assemble(
                    f"  {task:<14}",
                    (("#" if ascii_only else "━") * filled, "green" if cell.done == cell.total else "cyan"),
                    (("-" if ascii_only else "─") * (bar_width - filled), "dim"),
                    f"{f'{amount(cell.done)}/{amount(cell.total)}':>12}{score(cell.micro_f1):>9}",
                    _counts([cell]),
                )
            )
    return lines


def _by_model(progress: Progress, width: int) -> list[Text]:
    tasks = [task for task in TASKS if any(task in row.cells for row in progress.rows)]
    name_width = min(max(width - len(_COUNTS_HEADER) - 9 * len(tasks), 8), 50)
    names = short_names((row.label for row in progress.rows), name_width)
    headers = "".join(f"{_TASK_HEADERS[task]:>9}" for task in tasks)
    lines = [Text(f"{set_cell_size('Done, micro F1', name_width)}{headers}{_COUNTS_HEADER}", "bold cyan")]
    for row in progress.rows:
        line = Text.assemble((set_cell_size(names[row.label], name_width), "red" if row.stopped else ""))
        for task in tasks:
            if (cell := row.cells.get(task)) is None:
                line.append(" " * 9)
                continue
            done = cell.done == cell.total
            line.append(f"{100 * cell.done // max(cell.total, 1):>4}%", "green" if done else "dim")
            shown = MISSING if cell.micro_f1 is None else f"{cell.micro_f1:.2f}".removeprefix("0")[:3]
            line.append(f"{shown:>4}", "bold")
        lines.append(line + _counts(list(row.cells.values())))
    return lines


def _counts(cells: Sequence[TaskProgress]) -> Text:
    hits, retries, failures = (
        sum(getattr(cell, name) for cell in cells) for name in ("hits", "retries", "failures")
    )
    spent = None if any(cell.spent_unknown for cell in cells) else sum(cell.spent_usd for cell in cells)
    return Text.assemble(
        (f"{amount(hits):>5}", "" if hits else "dim"),
        (f"{amount(retries):>6}", "yellow" if retries else "dim"),
        (f"{amount(failures):>5}", "red" if failures else "dim"),
        (f"{dollars(spent).replace('<$0.0001', '<$.0001'):>8}", "dim" if spent == 0 else ""),
    )


def _micro_f1(row: RowProgress) -> float | None:
    cells = row.cells.values()
    totals = (sum(getattr(cell, name) for cell in cells) for name in ("tp", "fp", "fn"))
    return f1(*totals) if any(cell.done for cell in cells) else None

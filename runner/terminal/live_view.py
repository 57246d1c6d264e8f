"""One frame of the live display. Lines are laid out directly, which is many times cheaper than a table."""

import time

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from runner.engine.progress import Progress, RowProgress, TaskProgress, combined
from runner.provider.prices import total_usd
from runner.results.short_names import short_names
from runner.tasks import TASKS
from runner.terminal.tables import MISSING, score
from runner.terminal.units import amount, duration
from runner.text import dollars, one_line

_COUNTS_HEADER = f"{'hit':>5}{'retry':>6}{'fail':>5}{'spent':>8}"
_TASK_HEADERS = {"diagnoses": "diagn.", "procedures": "proced.", "labs": "labs", "prescriptions": "prescr."}
_SHORT_WAITS = {"rate limit": "limit", "matching": "match"}
_FOOTER_LINES = 3


def frame(progress: Progress, width: int, height: int, *, ascii_only: bool = False) -> Text:
    """A line for each model and task if they fit the screen, else a line for each model."""
    room = height - _FOOTER_LINES - 2
    detailed = sum(1 + len(row.tasks) for row in progress.rows) <= room
    lines = _by_task(progress, min(width, 100), ascii_only) if detailed else _by_model(progress, width)
    if len(lines) > room + 1:
        lines[room:] = [Text(f"and {len(lines) - room} more", "dim")]
    lines += [Text(status_line(progress), "bold"), Text(money_line(progress), "dim")]
    if statuses := progress.job_statuses:
        lines.append(
            Text(one_line(f"Waiting for {len(statuses)}: {statuses[0]}. It is safe to leave."), "dim")
        )
    elif waiting := f"{activity_line(progress)} {waiting_line(progress)}".strip():
        lines.append(Text(waiting, "yellow"))
    text = Text("\n").join(lines)
    text.no_wrap, text.overflow = True, "crop"
    return text


def status_line(progress: Progress) -> str:
    whole = progress.whole
    models = (row for row in progress.rows if not row.label.startswith("baseline/"))
    asked = combined(task for row in models for task in row.tasks.values())
    reprompted = asked.reprompted / max(asked.done, 1)
    elapsed = duration(time.monotonic() - progress.began)
    eta = f", ETA {duration(eta_s)}" if (eta_s := progress.eta_s) else ""
    answers = f"{whole.answered:,} of {whole.total:,} answers"
    return f"{answers}, {reprompted:.0%} reprompted, {elapsed} so far{eta}"


def waiting_line(progress: Progress) -> str:
    """What holds rows up, or nothing."""
    waits = [wait for row in progress.rows for wait in row.waits_for]
    parts = []
    if limited := waits.count("rate limit"):
        parts.append(f"a rate limit ({limited} {'row' if limited == 1 else 'rows'})")
    if "matching" in waits:
        unscored = progress.whole.unscored
        parts.append(f"matching ({unscored:,} {'answer' if unscored == 1 else 'answers'})")
    return f"Waiting for {' and for '.join(parts)}." if parts else ""


def activity_line(progress: Progress) -> str:
    """A sign of life from the embedded model, whose answers come many seconds apart."""
    return f"The model is {activity}." if (activity := progress.embedded_activity()) else ""


def money_line(progress: Progress) -> str:
    whole = progress.whole
    in_all = dollars(total_usd([whole.spent_usd, progress.run_usd]))
    budget = "" if progress.budget_usd is None else f" of {dollars(progress.budget_usd)}"
    saved = dollars(whole.saved_usd)
    now = (
        f"{dollars(whole.spent_usd)} on {amount(whole.bought)} {'reply' if whole.bought == 1 else 'replies'}"
    )
    return f"Spent {now}, {in_all}{budget} on this run; cache saved {saved}"


def plain_line(progress: Progress) -> str:
    """For a log: the totals, and the running micro F1 of each model."""
    scores = "; ".join(
        f"{one_line(row.label)} {score(combined(row.tasks.values()).micro_f1)}{_waits(row)}"
        for row in progress.rows
    )
    whole = progress.whole
    counts = (
        f"{whole.bought} new replies, {whole.hits} hits, {whole.retries} retries, {whole.failures} failures"
    )
    waiting = "".join(f" Waiting for {one_line(status)}." for status in progress.job_statuses[:1])
    line = f"{status_line(progress)}. {counts}, {dollars(whole.spent_usd)}. Micro F1: {scores}.{waiting}"
    return f"{line} {activity_line(progress)}".rstrip()


def _waits(row: RowProgress) -> str:
    return f" (waiting: {', '.join(waits)})" if (waits := row.waits_for) else ""


def _named(name: str, remark: str, width: int, style: str) -> Text:
    """A row's name in `width` cells, which gives way to the remark, its provider first."""
    if remark and cell_len(name + remark) > width:
        name = name.partition("/")[2] or name
    room = min(cell_len(name), max(width - len(remark), 4))
    remark = set_cell_size(remark, width - room)
    return Text.assemble((set_cell_size(name, room), style), (remark, "yellow"))


def _by_task(progress: Progress, width: int, ascii_only: bool) -> list[Text]:
    bar_width = max(width - 62, 4)
    left = 16 + bar_width + 12
    names = short_names((row.label for row in progress.rows), left)
    lines = [Text(f"{f'Run {progress.run}':<{left}}{'micro F1':>9}{_COUNTS_HEADER}", "bold cyan")]
    for row in progress.rows:
        name = _named(names[row.label], _waits(row), left, "bold red" if row.stopped else "bold")
        lines.append(Text.assemble(name, (f"{score(combined(row.tasks.values()).micro_f1):>9}", "bold")))
        for task, shown in row.tasks.items():
            scored, filled = (bar_width * it // max(shown.total, 1) for it in (shown.done, shown.answered))
            lines.append(
                Text.assemble(
                    f"  {task:<14}",
                    (("#" if ascii_only else "━") * scored, "green" if shown.done == shown.total else "cyan"),
                    (("+" if ascii_only else "╍") * (filled - scored), "yellow"),
                    (("-" if ascii_only else "─") * (bar_width - filled), "dim"),
                    f"{f'{amount(shown.answered)}/{amount(shown.total)}':>12}{score(shown.micro_f1):>9}",
                    _counts(shown),
                )
            )
    return lines


def _by_model(progress: Progress, width: int) -> list[Text]:
    tasks = [task for task in TASKS if any(task in row.tasks for row in progress.rows)]
    name_width = min(max(width - len(_COUNTS_HEADER) - 9 * len(tasks), 8), 50)
    names = short_names((row.label for row in progress.rows), name_width)
    headers = "".join(f"{_TASK_HEADERS[task]:>9}" for task in tasks)
    lines = [Text(f"{set_cell_size('Done, micro F1', name_width)}{headers}{_COUNTS_HEADER}", "bold cyan")]
    for row in progress.rows:
        remark = "".join(f" ({_SHORT_WAITS[wait]})" for wait in row.waits_for[:1])
        line = _named(names[row.label], remark, name_width, "red" if row.stopped else "")
        for task in tasks:
            if (shown := row.tasks.get(task)) is None:
                line.append(" " * 9)
                continue
            done = shown.done == shown.total
            line.append(f"{100 * shown.answered // max(shown.total, 1):>4}%", "green" if done else "dim")
            f1 = MISSING if shown.micro_f1 is None else f"{shown.micro_f1:.2f}".removeprefix("0")[:3]
            line.append(f"{f1:>4}", "bold")
        lines.append(line + _counts(combined(row.tasks.values())))
    return lines


def _counts(shown: TaskProgress) -> Text:
    hits, retries, failures, spent = shown.hits, shown.retries, shown.failures, shown.spent_usd
    return Text.assemble(
        (f"{amount(hits):>5}", "" if hits else "dim"),
        (f"{amount(retries):>6}", "yellow" if retries else "dim"),
        (f"{amount(failures):>5}", "red" if failures else "dim"),
        (f"{dollars(spent).replace('<$0.0001', '<$.0001'):>8}", "dim" if spent == 0 else ""),
    )

"""Print one case from prompt to score, or the list of a run's cases."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from runner.results.walkthrough import JudgedItem, Walkthrough
from runner.terminal.tables import cell, heading, new_table, note, score
from runner.text import one_line, printable

_COLOURS = {"right": "green", "found": "green", "wrong": "red", "missed": "red", "no label": "dim"}
_SENT = ("system", "user", "record")


def print_walkthroughs(console: Console, walkthroughs: Sequence[Walkthrough]) -> None:
    """A long message that several models were sent is printed once."""
    shown: set[str] = set()
    repeats = any(each.repeat for each in walkthroughs)
    for each in walkthroughs:
        detail = each.label + (f", repeat {each.repeat + 1}" if repeats else "")
        heading(console, f"Case {each.case_id}: {each.task}", detail)
        for step in each.steps:
            again = step.role in _SENT and step.text in shown and len(step.text) > 200
            shown.add(step.text)
            console.print(Text(one_line(step.role), "bold" if step.role in _SENT else "bold magenta"))
            text = "(as above)" if again else printable(step.text) or "(empty)"
            _print_indented(console, Text(text, "dim" if step.role in _SENT else ""))
        _print_items(console, each.items)
        _print_gold(console, each)


def _print_indented(console: Console, text: Text) -> None:
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, 2), expand=False))
    else:  # In a file or a pipe, a message keeps its own lines.
        console.print(text, soft_wrap=True)


def _print_items(console: Console, items: Sequence[JudgedItem]) -> None:
    table = new_table(console, left=["Item", "Matched by", "Code", "Title", "Against gold"])
    for column in (table.columns[2], table.columns[4]):
        column.no_wrap = True
    for item in items:
        said = cell(" ".join(filter(None, (item.written, item.phrase))))
        how = item.method if item.similarity in (0, 1) else f"{item.method} {item.similarity:.2f}"
        first = [said, cell(how + item.remark)]
        if not item.codes:
            table.add_row(*first, "", "", cell("no match", "red"))
        for place, code in enumerate(item.codes):
            verdict = cell(code.verdict, _COLOURS.get(code.verdict, "yellow"))
            table.add_row(*(["", ""] if place else first), cell(code.code), cell(code.title or ""), verdict)
    if items:
        console.print()
        console.print(table)


def _print_gold(console: Console, each: Walkthrough) -> None:
    gold = new_table(console, left=["Gold", "Title", ""])
    for column in (gold.columns[0], gold.columns[2]):
        column.no_wrap = True
    for code in each.gold:
        gold.add_row(cell(code.code), cell(code.title or ""), cell(code.verdict, _COLOURS[code.verdict]))
    levels = new_table(console, left=["Level"], right=["TP", "FP", "FN", "F1"])
    for level in each.levels:
        levels.add_row(level["name"], *(str(level[name]) for name in ("tp", "fp", "fn")), score(level["f1"]))
    console.print("", gold, "", levels)
    remarks = [f"Micro F1 {score(each.micro_f1)}", f"outcome: {each.outcome}"]
    remarks += [f"reprompts: {each.reprompts}"] * bool(each.reprompts)
    remarks += ["the record was truncated"] * each.truncated + ["the answer was cut off"] * each.cut_off
    note(console, "; ".join(remarks), "bold")


def print_case_list(console: Console, cases: Sequence[Mapping[str, Any]]) -> None:
    """Plain lines, since a rich table of 100,000 rows takes minutes."""
    ids = [one_line(case["id"]) for case in cases]
    width = min(max(map(len, ["Case", *ids])), 36)
    note(console, "Each case's micro F1, over the rows that answered it")
    note(console, f"{'Case':<{width}}  {'Task':<13}  Answers  Average  Lowest  Highest", "bold")
    lines = (
        f"{case_id:<{width}}  {case['task']:<13}  {case['answered']:>7}  {score(case['mean_f1']):>7}  "
        f"{score(case['lowest_f1']):>6}  {score(case['highest_f1']):>7}\n"
        for case_id, case in zip(ids, cases, strict=True)
    )
    console.file.writelines(lines)

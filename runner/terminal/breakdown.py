"""Print for whom a model fails, and why: subgroups, and where the score went."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby

from rich.console import Console

from runner.results.error_analysis import FLAG_TEXTS, NOTATION_TEXT, Common, ErrorAnalysis
from runner.results.short_names import short_names
from runner.results.subgroups import SMALL_BELOW, Subgroup
from runner.scoring.bootstrap import NO_INTERVAL
from runner.terminal.tables import cell, heading, interval, new_table, note, score, share

_LISTED = 5
_LONGEST_PHRASE = 80
_FLAG_HEADERS = dict(
    zip(FLAG_TEXTS, ("Outside\nthe pool", "Panel", "Not\nrecorded", "Dis-\nagree"), strict=True)
)


def print_subgroups(console: Console, subgroups: Sequence[Subgroup]) -> None:
    if not subgroups:
        note(
            console,
            "No scored case has groups. Give cases a `groups` field, or a profile with sex and age.",
            "",
        )
        return
    names = short_names({each.label for each in subgroups}, console.width - 58)
    for (task, group), members in groupby(subgroups, lambda each: (each.task, each.group)):
        heading(console, f"{task.capitalize()} by {group.replace('_', ' ')}")
        table = new_table(
            console, left=["Group", "Model"], right=["Cases", "Patients", "Micro\nF1", "95% interval"]
        )
        for value, rows in groupby(members, lambda each: each.value):
            for place, each in enumerate(sorted(rows, key=lambda each: -(each.micro_f1.value or 0))):
                table.add_row(
                    cell("" if place else value, "bold"), cell(names[each.label]),
                    f"{each.cases:,}", f"{each.patients:,}{'~' if each.small else ' '}",
                    score(each.micro_f1.value), interval(each.micro_f1.ci),
                )  # fmt: skip
        console.print(table)
    console.print()
    note(console, f"~ marks a small group, of fewer than {SMALL_BELOW} patients: treat its score as a hint.")
    if not all(each.micro_f1.ci for each in subgroups):
        note(console, NO_INTERVAL)
    note(console, "Groups differ in their mix of cases, so a gap is not by itself a model's bias.")


def print_errors(console: Console, analyses: Sequence[ErrorAnalysis]) -> None:
    for task, found in groupby(analyses, lambda each: each.task):
        rows = list(found)
        heading(console, f"{task.capitalize()}: answers", "counts")
        _print_rows(console, rows, _answers)
        heading(console, f"{task.capitalize()}: items", "an invented code is also matched or unmatched")
        _print_rows(console, rows, _items)
        if rows[0].flagged is not None:
            heading(console, f"{task.capitalize()}: notation", "micro F1, and flagged items")
            _print_rows(console, rows, _notation)
            _explain_notation(console, rows)
        heading(console, f"{task.capitalize()}: predicted codes", "by the finest level that is right")
        _print_rows(console, rows, _codes)
        if not rows[0].own_vocabulary:
            note(console, "The run's code pool has moved or changed; near misses follow today's.", "yellow")
        for each in rows:
            _print_commonest(console, each)


def _answers(each: ErrorAnalysis) -> Mapping[str, str]:
    counts = {
        "All": each.answers,
        "Refused": each.outcomes["refusal"] + each.outcomes["filtered"],
        "No\nlist": each.outcomes["unreadable"] + each.outcomes["reasoning"],
        "Cut\noff": each.cut_off,
        "Record\ncut": each.truncated,
        "Re-\nprompt": each.reprompted,
    }
    scores = {"F1\nbefore": score(each.f1_before_reprompts), "Micro\nF1": score(each.micro_f1)}
    return {name: str(count) for name, count in counts.items()} | scores


def _items(each: ErrorAnalysis) -> Mapping[str, str]:
    counts = {
        "Written\nas a code": each.written,
        "Matched\nby phrase": each.matched,
        "Unmatched": each.unmatched,
        "Invented\ncode": each.invented,
    }
    return _shares(counts, each.items)


def _notation(each: ErrorAnalysis) -> Mapping[str, str]:
    scores = {"As\nscored": each.micro_f1, "Words\nalone": each.f1_by_words, "Codes\nalone": each.f1_by_codes}
    counts = {_FLAG_HEADERS[flag]: str(flagged.items) for flag, flagged in (each.flagged or {}).items()}
    return {name: score(value) for name, value in scores.items()} | counts


def _explain_notation(console: Console, rows: Sequence[ErrorAnalysis]) -> None:
    if any(each.with_words and each.with_code for each in rows):
        note(console, NOTATION_TEXT)
    for flag, (title, explanation) in FLAG_TEXTS.items():
        if any(each.flagged and each.flagged[flag].items for each in rows):
            note(console, f"{title}: {explanation}")


def _codes(each: ErrorAnalysis) -> Mapping[str, str]:
    counts = {"Exact": each.exact, **each.near_misses, "Wrong": each.wrong}
    headers = {
        name.replace("subc", "sub-\nc").replace("y s", "y\ns"): count for name, count in counts.items()
    }
    return _shares(headers, sum(counts.values()))


def _shares(counts: Mapping[str, int], total: int) -> Mapping[str, str]:
    return {"All": str(total)} | {name: share(n / total if total else None) for name, n in counts.items()}


def _print_rows(
    console: Console, rows: Sequence[ErrorAnalysis], show: Callable[[ErrorAnalysis], Mapping[str, str]]
) -> None:
    cells = [show(each) for each in rows]
    used = sum(2 + max(map(len, [*name.split("\n"), *(row[name] for row in cells)])) for name in cells[0])
    names = short_names((each.label for each in rows), console.width - used)
    table = new_table(console, left=["Model"], right=cells[0])
    for each, row in zip(rows, cells, strict=True):
        table.add_row(cell(names[each.label]), *row.values())
    console.print(table)


def _print_commonest(console: Console, each: ErrorAnalysis) -> None:
    lists: Iterable[tuple[str, Sequence[Common]]] = (
        ("Missed", each.most_missed),
        ("Not in gold", each.most_over_predicted),
        ("Unmatched", each.unmatched_phrases),
        ("Invented", each.invented_codes),
        *(
            (
                _FLAG_HEADERS[flag].replace("-\n", "").replace("\n", " "),
                sorted([*its.codes, *its.phrases], key=lambda entry: -entry.answers),
            )
            for flag, its in (each.flagged or {}).items()
        ),
    )
    table = new_table(console, left=["", "Code or phrase"], right=["Answers"])
    table.columns[0].no_wrap = True
    for kind, entries in lists:
        for place, entry in enumerate(entries[:_LISTED]):
            count = f"{entry.answers} of {entry.in_gold}" if entry.in_gold else str(entry.answers)
            text = cell(f"{entry.name[:_LONGEST_PHRASE]} {entry.title or ''}")
            table.add_row("" if place else kind, text, count)
    if table.rows:
        heading(console, f"{each.task.capitalize()}: commonest mistakes", each.label)
        console.print(table)

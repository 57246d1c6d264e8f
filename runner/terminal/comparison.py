"""Print paired comparisons."""

from itertools import groupby

from rich.console import Console

from runner.results.comparison import Comparison
from runner.results.pairs import Pair
from runner.results.short_names import short_names
from runner.scoring.bootstrap import NO_INTERVAL
from runner.scoring.paired import TOO_FEW_PATIENTS
from runner.terminal.tables import MISSING, cell, heading, new_table, note, score

_NUMBERS_WIDTH = 56


def print_comparison(console: Console, comparison: Comparison) -> None:
    """For each task, each row followed by those that it scored above."""
    labels = {name for pair in comparison.pairs for name in (pair.a, pair.b)}
    names = short_names(labels, console.width - _NUMBERS_WIDTH)
    for task, pairs in groupby(comparison.pairs, lambda pair: pair.task):
        heading(console, (task or "overall").capitalize(), "micro F1 on the cases that both have scored")
        table = new_table(
            console, left=["Model"], right=["Cases", "Patients", "F1", "Ahead\nby", "95% interval", "p, Holm"]
        )
        for (a, f1, size), own in groupby(pairs, lambda it: (it.a, it.f1_a, (it.cases, it.patients))):
            table.add_row(cell(names[a], "bold"), *(f"{number:,}" for number in size), score(f1))
            for pair in own:
                name = cell(names[pair.b])
                name.pad_left(2)
                table.add_row(
                    name, "", "", score(pair.f1_b), *_test(pair), style="" if pair.differs else "dim"
                )
        console.print(table)
    console.print()
    count, found = len(comparison.pairs), sum(pair.differs for pair in comparison.pairs)
    note(console, "Each model is followed by those that it is ahead of, or tied with.")
    note(console, f"* {found:,} of {count:,} pairs differ at 5%. The others cannot be told apart.")
    families = {"by task" if pair.task else "overall": pair.family for pair in comparison.pairs}
    sizes = ", ".join(f"{size:,} {name}" for name, size in families.items())
    note(console, f"p is corrected for the number of pairs ({sizes}). Intervals are not.")
    if not all(pair.ci for pair in comparison.pairs):
        note(console, NO_INTERVAL)
    if any(pair.too_few_patients for pair in comparison.pairs):
        note(console, TOO_FEW_PATIENTS)


def _test(pair: Pair) -> list[str]:
    ci = f"{pair.ci[0]:+.3f} {pair.ci[1]:+.3f}" if pair.ci else MISSING
    p = "<0.001" if pair.p_holm < 0.001 else f"{pair.p_holm:.3f}"
    return [f"{pair.difference:+.3f}" if pair.difference else "tie", ci, p + ("*" if pair.differs else " ")]

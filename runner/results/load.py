"""From the ids that a user gives to the results that they stand for."""

from collections.abc import Callable, Sequence

from runner.errors import InputError
from runner.results.choice import choose_labels
from runner.results.summary import Summary, summarise_reference, summarise_scopes
from runner.results.table import choose_runs, gather_rows, make_table
from runner.store import Store
from runner.store.ledger import Spend, spend_of


def load_summary(
    store: Store,
    ids: Sequence[str] = (),
    *,
    every: bool = False,
    models: Sequence[str] | None = None,
    tasks: str | None = None,
    min_cases: int | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> Summary:
    """The results of one run or result (by default the latest run), or one table over several.

    `every` is `--all`. `models` and `tasks` (comma-separated) choose among the rows and tasks. `announce`
    hears when answers must be scored again, which takes a while. The store may be read-only.
    """
    chosen = choose_runs(store, ids, every)
    if len(chosen.references) == 1 and not every:
        if min_cases is not None:
            raise InputError("--min-cases chooses the rows of a table. Name several runs, or add --all.")
        return summarise_reference(store, chosen.references[0], models=models, tasks=tasks)
    rows = gather_rows(chosen)
    labels = choose_labels((each.row.label for each in rows), models)
    rows = [each for each in rows if each.row.label in labels]
    table = make_table(store, chosen, rows, tasks=tasks, min_cases=min_cases or 1, announce=announce)
    spends = [spend_of(store, run) for run in {each.run.id: None for each in table.contents.references}]
    billed = [each.billed_usd for each in spends if each.billed_usd is not None]
    spend = Spend(
        round(sum(billed), 9) if len(billed) == len(spends) else None,
        round(sum(each.possibly_usd for each in spends), 9),
        round(sum(each.pending_usd for each in spends), 9),
    )
    first = table.scopes[0]
    return summarise_scopes(first.run, first.invocation, spend, table.scopes, table=table.contents)

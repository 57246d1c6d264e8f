"""`show`: look inside a run."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from runner.cli.messages import announce, warn
from runner.cli.options import All, Cache, Errors, Json, MinCases, Models, RunIds, Subgroups, Tasks
from runner.errors import InputError


def show(
    runs: RunIds = None,
    every: All = False,
    case: Annotated[str | None, typer.Option(metavar="ID", help="One case, from prompt to score.")] = None,
    leaderboard: Annotated[bool, typer.Option("--leaderboard", help="The leaderboard.")] = False,
    subgroups: Subgroups = False,
    errors: Errors = False,
    tasks: Tasks = None,
    model: Models = None,
    min_cases: MinCases = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="Only these subgroups, such as sex.")
    ] = None,
    cache: Cache = Path("cache"),
    as_json: Json = False,
) -> None:
    """Show one case from prompt to score, or a run's leaderboard, subgroups or errors.

    With none of these, list one run's case ids, or show the leaderboard of several runs.

    python -m runner show --all

    python -m runner show --case sample-1 --task diagnoses --model gpt
    """
    from dataclasses import asdict

    from runner.results.error_analysis import analyse_errors
    from runner.results.listing import list_cases
    from runner.results.load import load_summary
    from runner.results.subgroups import chosen_subgroups
    from runner.results.walkthrough import walk_through
    from runner.store import Store
    from runner.terminal.breakdown import print_errors, print_subgroups
    from runner.terminal.console import make_console
    from runner.terminal.leaderboard import print_leaderboard
    from runner.terminal.walkthrough import print_case_list, print_walkthroughs

    subgroups = subgroups or group is not None
    if (case is not None) + leaderboard + subgroups + errors > 1:
        raise InputError("Choose one of --case, --leaderboard, --subgroups and --errors.")
    if (every or len(runs or ()) > 1) and case is None and not subgroups and not errors:
        leaderboard = True
    console = make_console()
    with Store(cache, create=False) as store:
        summary = load_summary(
            store, runs or (), every=every, models=model, tasks=tasks, min_cases=min_cases, announce=announce
        )
        all_counts, labels = list(summary.counts.values()), [row.label for row in summary.run.rows]

        for warning in () if leaderboard else (*summary.scoring_warnings(), *summary.coverage_notes()):
            warn(warning)

        def output(name: str, found: Any, encode: Any, printer: Any) -> None:
            if as_json:
                print(json.dumps({**summary.ids_as_json(), name: list(map(encode, found))}))
            else:
                printer(console, found)

        if leaderboard and as_json:
            print(json.dumps(summary.as_json()))
        elif leaderboard:
            print_leaderboard(console, summary)
        elif case is not None:
            answers = walk_through([task_counts.scope for task_counts in all_counts], case, labels)
            output("answers", answers, asdict, print_walkthroughs)
        elif subgroups:
            output(
                "subgroups",
                chosen_subgroups(all_counts, labels, group),
                lambda each: each.as_json(),
                print_subgroups,
            )
        elif errors:
            analyses = [
                each
                for task_counts in all_counts
                for each in analyse_errors(summary, task_counts.task, labels)
            ]
            output("errors", analyses, asdict, print_errors)
        else:
            output(
                "cases",
                [each for task_counts in all_counts for each in list_cases(task_counts, labels)],
                dict,
                print_case_list,
            )
            hint = "Add --case ID for one case, or --leaderboard, --subgroups or --errors."
            announce(hint)

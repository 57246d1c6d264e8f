"""`match`: map phrases to codes."""

import json
import sys
from typing import Annotated

import typer

from runner.cli.options import TaskName


def match(
    task: TaskName,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object on each line.")] = False,
    data: Annotated[
        str | None,
        typer.Option("--data", metavar="DATA", help="Use this dataset's code pool, not the built-in one."),
    ] = None,
    matcher: Annotated[
        str, typer.Option(metavar="NAME", help="clinical, or nearest for the paper's rule.")
    ] = "clinical",
    embedding_model: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="The embedding model of --matcher nearest. [default: all-MiniLM-L6-v2]"
        ),
    ] = None,
) -> None:
    """Map phrases to codes: one phrase per line on stdin, one line out for each.

    echo "heart attack" | python -m runner match diagnoses
    """
    from runner.codes import load_vocabulary
    from runner.matching import DEFAULT_EMBEDDING_MODEL, Matcher
    from runner.matching.lines import read_phrases
    from runner.tasks import as_task
    from runner.text import printable

    chosen = as_task(task)
    folder = None
    if data is not None:
        from runner.build.named import open_data

        folder = open_data(data).folder
    vocabulary = load_vocabulary(chosen, folder)
    model = DEFAULT_EMBEDDING_MODEL if embedding_model is None else embedding_model
    mapper = Matcher(vocabulary, name=matcher, embedding_model=model)
    mapper.check()
    if sys.stdin.isatty():
        print("Type a phrase on each line, then Ctrl-D (on Windows, Ctrl-Z and Enter).", file=sys.stderr)
    phrases = read_phrases(sys.stdin.buffer)
    for phrase, found in zip(phrases, mapper.match(phrases), strict=True):
        titles = [vocabulary.title(code) for code in found.codes]
        if as_json:
            how = {"method": found.method, "similarity": found.similarity}
            print(json.dumps({"phrase": phrase, "codes": found.codes, "titles": titles, **how}))
        elif phrase:
            named = "; ".join(
                f"{code} {title or ''}".strip() for code, title in zip(found.codes, titles, strict=True)
            )
            print(printable(f"{phrase} -> {named or 'no match'} ({found.method}, {found.similarity:.2f})"))
        else:
            print()

"""Gather the commands, and turn errors into messages and exit statuses.

Command modules import the library inside their functions, so that `--help` answers at once.
"""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from runner.cli import (
    budget,
    build,
    bundle,
    compare,
    export,
    match,
    merge,
    parse,
    providers,
    purge,
    report,
    review,
    run,
    runs,
    score,
    show,
)
from runner.errors import ClibenchError
from runner.text import printable
from runner.version import __version__

_COMMANDS = (
    run.run, providers.providers, runs.runs, show.show, compare.compare, report.report, export.export,
    score.score, review.review, merge.merge, budget.budget, bundle.bundle, purge.purge, parse.parse,
    match.match,
)  # fmt: skip
_OBJECTS_PER_COLLECTION = 20_000  # At Python's 700, a sixth of matching goes on scanning the code pools.


def _print_version(asked: bool) -> None:
    if asked:
        print(f"clibench-eval {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def make_app() -> typer.Typer:
    app = typer.Typer(
        help="Evaluate language models on CliBench. With no command, the options go to `run`:\n\n"
        "python -m runner --providers all",
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # Its tracebacks can show local variables, and so records.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for command in _COMMANDS:
        # Left to itself, the list of commands cuts each summary at the end of its line.
        app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)
    app.add_typer(build.app, name="build")
    return app


def main() -> None:
    atexit.register(gc.freeze)  # Or the exit takes two seconds, to collect litellm's objects.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # NumPy's threads spin while they wait for work, from its import on, and our arrays are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # So do PyTorch's, which makes the embedded model several times as slow while another program has a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A cp1252 console cannot show every reply.
    arguments = sys.argv[1:]
    if arguments and arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version"):
        arguments.insert(0, "run")
    try:
        make_app()(arguments)
    except ClibenchError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)

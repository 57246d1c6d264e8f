"""Run the stand-in provider as a process of its own, until it is interrupted or terminated."""

import argparse
import contextlib
import signal
import threading
from dataclasses import fields
from typing import get_args

from tests.rigs.loopback import FAULTS, Loopback, Options


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.rigs.loopback",
        description=f"{__doc__} tests/rigs/loopback/options.py explains the options.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("--port", type=int, help="0, the default, takes a free one")
    parser.add_argument("--price", type=lambda text: tuple(map(float, text.split(","))), metavar="IN,OUT")
    parser.add_argument("--fault-kinds", type=lambda text: text.split(","), help=",".join(FAULTS))
    parser.add_argument("--text", help="the reply to every request")
    for field in fields(Options):
        kind, flag = (get_args(field.type) or [field.type])[0], f"--{field.name.replace('_', '-')}"
        if kind is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction)
        elif kind in (int, float, str):
            parser.add_argument(flag, type=kind)
    options = {"keep_bodies": False} | vars(parser.parse_args())
    if (text := options.pop("text", None)) is not None:
        options["answer"] = lambda seen: text
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Loopback(**options) as server, contextlib.suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()

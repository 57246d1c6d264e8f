"""Options that several benchmarks take."""

import argparse
from collections.abc import Callable, Collection


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        if not set(text.split(",")) <= set(known):
            raise argparse.ArgumentTypeError(f"choose from {','.join(known)}")
        return [name for name in known if name in text.split(",")]

    return read

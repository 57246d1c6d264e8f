import csv
from pathlib import Path

import pytest

from tests.rigs.stores import cli

__all__ = ["cli"]

ANSWER = "- Essential hypertension\n- Zorblax flare\n- Kidney trouble zorblax\n- Blorp (J18.9)"


def read_sheet(name="review.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return {row["phrase"]: row for row in csv.DictReader(file)}


def write_sheet(rows, name="review.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(next(iter(rows.values()))), delimiter=";")
        writer.writeheader()
        writer.writerows(rows.values())


@pytest.fixture
def answered(bench):
    bench.server.answer = lambda seen: ANSWER
    bench.output = bench.evaluate()
    return bench

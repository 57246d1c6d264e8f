"""The built-in LOINC pool: a short, model-labelled table of common hospital tests.

Codes and the category and specimen levels follow MIMIC-IV, so that a score on the user's own cases
is of the same kind as one on a MIMIC dataset, which brings a fuller pool. A second table
names the other codes that models write, panels among them. It is in no pool, so it can grow freely.
"""

from dataclasses import dataclass
from functools import cache

from runner.codes.pool import Pool
from runner.codes.tables import DATA, alternatives, read_table

TREE = "built-in common tests"
_IN_A_TITLE = {"Other Body Fluid": "body fluid", "Pleural": "pleural fluid"}


@dataclass(frozen=True, slots=True)
class CommonTest:
    code: str
    category: str
    specimen: str
    analyte: str
    detail: str
    """The property or method, where it tells two tests apart: "percent", "test strip"."""
    names: tuple[str, ...]

    @property
    def title(self) -> str:
        """For example "Neutrophils, percent (blood)"."""
        name = f"{self.analyte}, {self.detail}" if self.detail else self.analyte
        return f"{name} ({_IN_A_TITLE.get(self.specimen, self.specimen.lower())})"

    @property
    def path(self) -> list[str]:
        specimen = f"{self.category}/{self.specimen}"
        return [self.category, specimen, f"{specimen}/{self.analyte}"]


@cache
def common_tests() -> tuple[CommonTest, ...]:
    """Of two tests of one analyte and specimen, the one routinely reported comes first."""
    return tuple(
        CommonTest(code, category, specimen, analyte, detail, tuple(filter(None, names.split("|"))))
        for code, category, specimen, analyte, detail, names in read_table(DATA / "loinc.tsv", columns=6)
    )


@dataclass(frozen=True, slots=True)
class OtherCode:
    name: str
    is_panel: bool


@cache
def other_codes() -> dict[str, OtherCode]:
    """The codes that we know beyond the built-in pool."""
    rows = read_table(DATA / "loinc-others.tsv", columns=3)
    return {
        code: OtherCode(name, kind == "panel") for codes, name, kind in rows for code in alternatives(codes)
    }


def code_title(code: str) -> str | None:
    """An everyday name for any LOINC code that we know, whether or not a pool has it.

    >>> code_title("51990-0"), code_title("2160-0"), code_title("0000-0")
    ('Basic metabolic panel', 'Creatinine (blood)', None)
    """
    return other_codes()[code].name if code in other_codes() else _common_titles().get(code)


@cache
def _common_titles() -> dict[str, str]:
    return {test.code: test.title for test in common_tests()}


def built_in_pool() -> Pool:
    tests = common_tests()
    pool = Pool(
        TREE,
        _common_titles(),
        {test.code: list(test.names) for test in tests if test.names},
        {test.code: test.path for test in tests},
    )
    return Pool.from_bytes(pool.to_bytes())

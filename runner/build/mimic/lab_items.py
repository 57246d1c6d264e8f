"""Check that the data's lab items are the ones that the LOINC map means. MIMIC-IV 3.0 moved some ids."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from runner.build.mimic.database import Database
from runner.errors import InputError

_MOST_UNRECOGNISED = 0.01
"""The share of lab results that may be left out of gold. A label or two may be reworded in any release."""

_ITEMS = """
    SELECT itemid, coalesce(label, ''), coalesce(fluid, ''), coalesce(category, '') FROM d_labitems
    WHERE itemid IS NOT NULL ORDER BY ALL"""
_SHARE = "SELECT avg(list_contains($items, itemid)::INTEGER) FROM labevents WHERE hadm_id IS NOT NULL"


class LabItem(NamedTuple):
    label: str
    fluid: str
    category: str

    def folded(self) -> "LabItem":
        return LabItem(*(" ".join(part.lower().split()) for part in self))


def code_lab_items(db: Database, mapped: Mapping[int, LabItem], loinc: Mapping[int, str]) -> dict[str, Any]:
    """Make the table `loinc`, by the data's own ids. Returns what the manifest says of them."""
    items = {item: LabItem(*parts) for item, *parts in db.run(_ITEMS)}
    moved, unrecognised = _compare(items, mapped, loinc)
    if unrecognised and (db.run(_SHARE, items=unrecognised)[0][0] or 0) > _MOST_UNRECOGNISED:
        first = unrecognised[0]
        raise InputError(
            f"d_labitems does not agree with the LOINC map, so lab gold would be wrong: see item {first}, "
            f"{items[first].label!r}, one of {len(unrecognised):,}. MIMIC-IV 3.0 changed some ids, and 3.1 "
            "restored them. Use 3.1, or give a d_labitems_to_loinc.csv that fits your data with --vocab."
        )
    codes = {item: code for item, code in loinc.items() if item not in moved and item not in unrecognised}
    codes |= {item: loinc[source] for item, source in moved.items() if source in loinc}
    db.put("loinc", {"itemid": "BIGINT", "code": "VARCHAR"}, list(codes.items()))
    return {
        "moved": {str(item): source for item, source in moved.items()},
        "unrecognised": {str(item): items[item].label for item in unrecognised},
    }


def _compare(
    items: Mapping[int, LabItem], mapped: Mapping[int, LabItem], loinc: Mapping[int, str]
) -> tuple[dict[int, int], list[int]]:
    """The map's id for each item that has another in the data, and the items whose code cannot be told."""
    ours = {item: each.folded() for item, each in items.items() if each.label.strip()}
    theirs = {item: each.folded() for item, each in mapped.items() if each.label.strip()}
    vacated: dict[LabItem, list[int]] = {}
    for item, each in theirs.items():
        if ours.get(item) != each:
            vacated.setdefault(each, []).append(item)
    moved, unrecognised = {}, []
    for item, each in ours.items():
        if theirs.get(item) == each:
            continue
        sources = vacated.get(each, [])
        if len({loinc.get(source) for source in sources}) == 1:
            moved[item] = sources[0]
        elif sources or (item in theirs and item in loinc and theirs[item][:2] != each[:2]):
            unrecognised.append(item)
    return moved, unrecognised

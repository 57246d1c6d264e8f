"""Gold diagnoses that have the shape of ICD-10-CM, but are padded wrongly or are ICD-9."""

import logging
import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from runner.codes import load_vocabulary
from runner.errors import InputError
from runner.tasks import Task

# ICD-9's V codes and E800 to E999, with the dot where `normalise` puts it.
_ICD9 = re.compile(r"(?:V\d\d|E[89]\d(?=\.))(?:\.\d{1,2})?")


def repaired(gold: Mapping[Task, tuple[str, ...]]) -> Mapping[Task, tuple[str, ...]]:
    """`gold` with the right placeholders in each diagnosis, as in I10 for I10X and W19.XXXA for W19.A."""
    if "diagnoses" not in gold:
        return gold
    return {**gold, "diagnoses": tuple(dict.fromkeys(map(repaired_code, gold["diagnoses"])))}


@lru_cache(maxsize=1 << 15)
def repaired_code(code: str) -> str:
    """The code that `code` stands for, else itself. Most codes cannot be padded, and need no vocabulary."""
    rest = code[3:].upper().lstrip(".")
    in_doubt = rest.endswith("X") or (len(rest) != 4 and ("X" in rest or rest[-1:].isalpha()))
    return (in_doubt and load_vocabulary("diagnoses").repair(code)) or code


def check_not_icd9(diagnoses: Collection[str], source: str) -> None:
    """Refuse a file whose distinct gold diagnoses are, as a whole, ICD-9. Warn if only some are."""
    shaped = sorted(filter(_ICD9.fullmatch, diagnoses))
    all_shaped = len(shaped) == len(diagnoses)
    # Among other codes, E80 to E89 are ICD-10-CM's metabolic disorders, which most files hold.
    suspects = [code for code in shaped if all_shaped or not code.startswith("E8")]
    if not (unknown := [code for code in suspects if not load_vocabulary("diagnoses").is_valid(code)]):
        return
    examples = ", ".join(code.replace(".", "") for code in unknown[:3])
    problem = (
        f"{source}, field 'gold.diagnoses': codes such as {examples} look like ICD-9 codes, and are not in "
        "ICD-10-CM. ICD-9 codes cannot be scored: convert them, or leave their cases out."
    )
    if all_shaped and 2 * len(unknown) >= len(shaped):
        raise InputError(problem)
    logging.getLogger(__name__).warning("%s", problem)

"""Stand-in models whose true order is known: the same decisions, degraded by degrees, in every notation."""

import re

from tests.rigs.decisions import NOTATIONS

DEGREES = (0.0, 0.15, 0.3, 0.45, 0.6, 0.75)
"""The share of a model's decisions that are replaced with wrong ones."""
MODELS = {
    f"openai/degree-{degree}-notation-{number}": (degree, notation)
    for degree in DEGREES
    for number, notation in enumerate(NOTATIONS)
}
_TASKS = {"ICD-10-CM": "diagnoses", "ICD-10-PCS": "procedures", "LOINC": "labs", "ATC": "prescriptions"}


def numbered(case):
    """A case's JSON, with its id where the stand-in provider can read it."""
    return case | {"profile": case.get("profile", {}) | {"number": f"<{case['id']}>"}}


def answering(decisions, wrong):
    """A `Loopback`'s `answer` for `MODELS`. `wrong` maps each task to the decisions that replace others."""
    by_case = {(each.id, each.task): each for each in decisions}

    def answer(seen):
        degree, notation = MODELS[f"openai/{seen.model}"]
        task = _TASKS[max(_TASKS, key=seen.prompt.rfind)]
        case_id = re.search(r"(?i)number: <(\w+)>", seen.prompt)[1]
        return by_case[case_id, task].degraded(degree, wrong[task]).text(notation)

    return answer


def degrees_in_order(lines):
    """The degree of each stand-in model among a run's `overall` or a task's `results`, best score first."""
    models = [line for line in lines if line["model"] in MODELS]
    return [MODELS[line["model"]][0] for line in sorted(models, key=lambda line: -line["micro_f1"])]

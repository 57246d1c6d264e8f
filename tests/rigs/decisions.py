"""A model's decisions, each with its words and its code, written out as answers in several notations."""

import json
import random
from dataclasses import dataclass, replace

from runner.matching import DEFAULT_EMBEDDING_MODEL
from runner.parsing import parse
from runner.scoring.counts import f1, pooled
from runner.scoring.scorer import load_scorer

NOTATIONS = {
    "words": "{words}",
    "words (code)": "{words} ({code})",
    "code - words": "{code} - {words}",
    "codes": "{code}",
}

_INVENTED = {
    "diagnoses": "Hypertension=I10|Type 2 diabetes mellitus=E11.9|Acute kidney injury=N17.9|Gout=M10.9|"
    "Hyperlipidemia=E78.5|Acute on chronic systolic heart failure=I50.23|COPD exacerbation=J44.1|"
    "Urinary tract infection=N39.0|Hypokalemia=E87.6|Hypothyroidism=E03.9|Depression=F32.A|"
    "Obstructive sleep apnea=G47.33|Aspiration pneumonia=J69.0|Paroxysmal atrial fibrillation=I48.0",
    "procedures": "Laparoscopic appendectomy=0DTJ4ZZ|Endotracheal intubation=0BH17EZ|Colonoscopy=0DJD8ZZ|"
    "Transfusion of packed red blood cells=30233N1|Upper endoscopy=0DJ08ZZ|Paracentesis=0W9G3ZZ|"
    "Laparoscopic cholecystectomy=0FT44ZZ|Left heart catheterization=4A023N7|Hemodialysis=5A1D70Z|"
    "Bronchoscopy=0BJ08ZZ",
    "labs": "Basic metabolic panel=51990-0|Complete blood count=58410-2|Lipid panel=57698-3|TSH=3016-3|"
    "Magnesium=19123-9|Troponin T=6598-7|Hemoglobin A1c=4548-4|INR=6301-6|Lipase=3040-3|Ferritin=2276-4|"
    "Hepatic function panel=24325-3|C-reactive protein=1988-5",
    "prescriptions": "Furosemide 40 mg IV=C03CA01|Heparin 5000 units SC=B01AB01|Aspirin 81 mg=B01AC06|"
    "Acetaminophen 650 mg PO=N02BE01|Pantoprazole=A02BC02|Ceftriaxone 1 g IV=J01DD04|Senna=A06AB06|"
    "Vancomycin IV=J01XA01|Metoprolol tartrate=C07AB02|Atorvastatin=C10AA05|Ondansetron PRN=A04AA01|"
    "Ciprofloxacin 500 mg PO=J01MA02",
}
INVENTED = {task: [tuple(item.split("=")) for item in items.split("|")] for task, items in _INVENTED.items()}
"""Everyday decisions of each task, as (words, code). They are model-labelled."""


@dataclass(frozen=True)
class Decisions:
    """For one case and task."""

    data: str
    id: str
    task: str
    items: tuple[tuple[str, str | None], ...]
    """(words, code)"""

    def text(self, notation):
        """A decision with no code is written in words."""
        lines = (
            NOTATIONS[notation].format(words=words, code=code) if code else words
            for words, code in self.items
        )
        return "\n".join(f"- {line}" for line in lines) or "None needed."

    def degraded(self, share, others):
        """With `share` of the decisions replaced from `others`. A larger share replaces those and more."""
        chance = random.Random(f"{self.id} {self.task}")
        draws = [(chance.random(), chance.choice(others)) for _ in self.items]
        pairs = zip(self.items, draws, strict=True)
        return replace(self, items=tuple(other if draw < share else item for item, (draw, other) in pairs))


def read_decisions(path):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        Decisions(
            row["data"], row["id"], row["task"], tuple((it["words"], it["code"]) for it in row["items"])
        )
        for row in rows
    ]


def scorer_of(task, matcher="clinical", notation="both"):
    return load_scorer(task, None, matcher, DEFAULT_EMBEDDING_MODEL, notation)


def scored(task, *lines, gold=(), **options):
    return scorer_of(task, **options).score(parse("\n".join(f"- {line}" for line in lines), task).items, gold)


def codes(task, line, **options):
    return {code for item in scored(task, line, **options).items for code in item.codes}


def counts_of(scorer, texts, golds):
    """[tp, fp, fn] for each level, summed over answers, from their text."""
    answers = [parse(text, scorer.vocabulary.task).items for text in texts]
    scorer.match_ahead(answers)
    counts = [scorer.score(items, gold).counts for items, gold in zip(answers, golds, strict=True)]
    return [pooled(level) for level in zip(*counts, strict=True)]


def micro_f1(counts):
    return f1(*pooled(counts))

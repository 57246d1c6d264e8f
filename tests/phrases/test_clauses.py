import pytest

from runner.phrases.clauses import is_withdrawn, read_clauses
from runner.phrases.normaliser import tokens


def read(text):
    clauses = read_clauses(tokens(text), "diagnoses")
    return " | ".join(f"{c.link} {'NOT ' * c.negated}{' '.join(c.terms)}" for c in clauses)


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("Sepsis d/t E. coli", "head sepsis | cause e coli"),
        ("Ulcer without bleeding or perforation, acute",
         "head ulcer | without NOT bleeding | or NOT perforation | comma acute"),
        ("Stop warfarin, start heparin", "head NOT warfarin | comma start heparin"),
        ("Anemia, not otherwise specified", "head anemia | comma not otherwise specified"),
        ("CT (head, neck) scan to rule out bleed",
         "head ct scan | bracket head | comma neck | purpose bleed"),
        (") odd (brackets", "head odd | bracket bracket"),
    ],
)  # fmt: skip
def test_clauses(text, clauses):
    assert read(text) == clauses


@pytest.mark.parametrize(
    "text",
    [
        "Hold metformin",
        "Pneumonia was ruled out",
        "Lisinopril - hold for AKI",
        "CT (not indicated)",
        "No fever",
        "Do not give aspirin",
        "Not indicated at this time",
        "PE, unlikely given the CT",
        "Drugs to avoid",
    ],
)
def test_a_withdrawn_decision(text):
    assert is_withdrawn(text, "prescriptions")


@pytest.mark.parametrize(
    "text",
    [
        "Metoprolol, hold if HR < 60",
        "Senna - hold for loose stools",
        "Heparin (warfarin held)",
        "Do not resuscitate",
        "Chest pain; MI, ruled out",
        "Hepatitis, unlikely to be viral",
        "Heparin; hold for platelets < 50",
    ],
)
def test_a_decision_that_stands(text):
    assert not is_withdrawn(text, "prescriptions")

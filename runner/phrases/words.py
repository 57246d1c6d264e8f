"""Reduce wording to comparable words: case, accents, British spellings and plurals."""

import re
import unicodedata
from functools import lru_cache

_LETTERS = str.maketrans(
    {
        "α": " alpha ",
        "β": " beta ",
        "γ": " gamma ",
        "µ": "u",
        "μ": "u",
        "æ": "ae",
        "œ": "oe",
        "ø": "o",
        "’": "'",
    }
)
_POSSESSIVE = re.compile(r"(?<=[a-z])'s\b|'")
_WORD = re.compile(r"[0-9]+\.[0-9]+|[^\W_]+")
_BRITISH = (
    (re.compile(r"(?<=[a-z])ae(?=mi|sth|sar|col|ca[l]|cum|ces|diat|tio)|(?<=h)ae(?=m)|^ae(?=tio)"), "e"),
    (re.compile(r"(?:^|(?<=o)|(?<=lymph)|(?<=myx)|(?<=papill))oe(?=soph|dem|str)"), "e"),
    (re.compile(r"(?:(?<=rrh)|(?<=pn))oe|oe(?=liac|tal$|tus$)"), "e"),
    (re.compile(r"(?<=tum|lab|col|avi|hum)our"), "or"),
    (re.compile(r"(?<=[a-z]{3}[lnmrtd])is(?=ed$|ation|ing$)"), "iz"),
    (re.compile(r"sulph"), "sulf"),
    (re.compile(r"^leuc(?=o)"), "leuk"),
    (re.compile(r"(?<=[olt]i)tre(?=s?$)"), "ter"),
    (re.compile(r"coele"), "cele"),
    (re.compile(r"^naev"), "nev"),
)
_MAYBE_BRITISH = re.compile(r"[ao]e|our|is[eai]|sulph|leuc|tre")
"""Each pattern of `_BRITISH` needs one of these."""
_IRREGULAR = {
    "feet": "foot", "teeth": "tooth", "calculi": "calculus", "emboli": "embolus", "thrombi": "thrombus",
    "metastases": "metastasis", "stenoses": "stenosis", "thromboses": "thrombosis", "varices": "varix",
    "vertebrae": "vertebra", "diverticula": "diverticulum", "bronchi": "bronchus", "testes": "testis",
    "phalanges": "phalanx", "nevi": "nevus", "viruses": "virus", "sinuses": "sinus", "gases": "gas",
    "headaches": "headache", "aches": "ache", "calories": "calorie", "psychoses": "psychosis",
    "ecchymoses": "ecchymosis", "prostheses": "prosthesis", "fistulae": "fistula", "sequelae": "sequela",
}  # fmt: skip
_NOT_PLURAL = frozenset({
    "aids", "ards", "ascites", "caries", "diabetes", "feces", "herpes", "lens", "measles", "menses", "mumps",
    "pancreas", "rabies", "sars", "scabies", "series", "species", "tabes", "talipes",
})  # fmt: skip


def fold(text: str) -> str:
    """Lower-case words in American spelling with one space between them, and no accents or punctuation.

    >>> fold("Ménière's  disease; anaemia (0.9%)")
    'meniere disease anemia 0.9'
    """
    text = text.lower()
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text.translate(_LETTERS))
        text = "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf")).lower()
    return " ".join(map(_american, _WORD.findall(_POSSESSIVE.sub("", text))))


@lru_cache(maxsize=1 << 16)
def _american(word: str) -> str:
    for british, american in _BRITISH if _MAYBE_BRITISH.search(word) else ():
        word = british.sub(american, word)
    return word


@lru_cache(maxsize=1 << 16)
def singular(word: str) -> str:
    """A folded word without its plural ending. It is for comparing words, and is not always English."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 4 or word[-1] != "s" or word.endswith(("ss", "us", "is")) or word in _NOT_PLURAL:
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else word[:-1]


def words(text: str) -> list[str]:
    """The folded, singular words of `text`, in order."""
    if not text.isascii():
        return [singular(word) for word in fold(text).split()]
    return [word for piece in text.split() for word in _words_of(piece)]


@lru_cache(maxsize=1 << 16)
def _words_of(piece: str) -> tuple[str, ...]:
    return tuple(map(singular, fold(piece).split()))

"""Estimate a text's tokens without a tokenizer, by counting kinds of character.

The weights for Latin text are a least-squares fit to the geometric mean of tiktoken's o200k and cl100k
counts, on CodiEsp's dev split, half of the MIMIC demo's cases, the sample and English prose.
"""

import string

_LETTER = 21
# Each kind: its mark, the bytes of UTF-8 that begin it, and hundredths of a token for each.
_ASCII = (
    (b"a", string.ascii_letters.encode(), _LETTER),
    (b"0", string.digits.encode(), 86),
    (b".", string.punctuation.encode(), 66),
    (b"/", b"\n\t", 131),
)
_OTHER = (
    # An accent also stands for the rest of its sentence, which takes more tokens than English would.
    (b"e", b"\xc3", 245),
    (b"g", bytes(range(0xCE, 0xE1)), 50),  # Greek, Cyrillic, Hebrew, Arabic, Indic scripts.
    (b"c", bytes([0xC2, *range(0xC4, 0xCE), *range(0xE1, 0xF8)]), 120),  # CJK, symbols.
)
_SPACE_BEFORE_NUMBER = 108  # A word takes in the space before it, and a number does not.
_MARKS = bytes(
    next((mark[0] for mark, members, _ in _ASCII + _OTHER if byte in members), ord(" "))
    for byte in range(256)
)


def estimate_tokens(text: str) -> int:
    """About as many tokens as a current model's tokenizer gives. It is an estimate, never a bound."""
    marks = text.encode(errors="replace").translate(_MARKS)
    rest = marks.translate(None, b"a")  # The other kinds are quicker to count without the letters.
    hundredths = _LETTER * (len(marks) - len(rest)) + _weigh(rest, _ASCII)
    hundredths += _SPACE_BEFORE_NUMBER * marks.count(b" 0")
    if not text.isascii():
        hundredths += _weigh(rest.translate(None, b"0./ "), _OTHER)
    return -(-max(hundredths, len(marks)) // 100)


def _weigh(marks: bytes, kinds: tuple[tuple[bytes, bytes, int], ...]) -> int:
    return sum(weight * marks.count(mark) for mark, _, weight in kinds)

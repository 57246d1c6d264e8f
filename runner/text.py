"""Turn bytes into text, make it safe to print and to store, and word numbers and lists for messages."""

import difflib
import math
import re
from collections.abc import Iterable, Sequence

from runner.errors import InputError

# Encodings that a byte order mark or their own rules give away, then the one that takes nearly any bytes.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_BARE_UTF16 = ["utf_16_le", "utf_16_be"]
_SURROGATES = re.compile("[\ud800-\udfff]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes, source: object, *, bare_utf16: bool = True) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252. `source` names it in a message.

    UTF-16 with no byte order mark is known only by how its text looks, and so are the others while it is a
    candidate. A few words among symbols can then be misjudged: for such input, turn `bare_utf16` off.

    >>> decode("38 °C".encode("cp1252"), "a note", bare_utf16=False)
    '38 °C'
    """
    from charset_normalizer import from_bytes

    found = from_bytes(
        data,
        cp_isolation=_ENCODINGS + _BARE_UTF16 * bare_utf16,
        steps=1,
        # Only the opening is judged by its look. With more, one odd character in a note can outvote UTF-8.
        chunk_size=20 * bare_utf16,
        threshold=math.inf,  # No text is too odd to be read.
        preemptive_behaviour=False,  # A note that says "charset=..." declares nothing.
    ).best()
    if found is None:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(found)


def decode_response(body: bytes) -> str:
    """The text of an HTTP response, which may be cut anywhere. It is never refused, and never guessed at.

    `decode` would take UTF-8 that ends inside a character for Windows-1252. A record's words, if the
    response quotes them, would then be spelled otherwise and escape redaction.

    >>> decode_response("Muñoz, 38 °".encode()[:-1])[:5]
    'Muñoz'
    """
    return body.decode(errors="replace")


def with_line_feeds(text: str) -> str:
    """`text` with every kind of line end as a line feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encodable(text: str) -> str:
    """`text` with each lone surrogate replaced, so that it can be written as UTF-8."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Printable, with each run of white space as one space."""
    return " ".join(printable(text).split())


def dollars(usd: float | None) -> str:
    """An amount of money, as every message writes it."""
    if usd is None:
        return "unknown"
    if 0 < usd < 0.00005:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """
    >>> counted(1, "case"), counted(1200, "case"), counted(0, "reply", "replies")
    ('1 case', '1,200 cases', '0 replies')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(parts: Iterable[str], conjunction: str = "and") -> str:
    """
    >>> listed("abc", "or")
    'a, b or c'
    """
    *first, last = parts
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def first_few(names: Sequence[str], most: int) -> str:
    """
    >>> first_few("abcd", 2)
    'a, b and 2 more'
    """
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing."""
    nearest = difflib.get_close_matches(word.lower(), sorted(choices), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""

"""Turn bytes into text, and make text from users and models safe to print and to store."""

import re

from runner.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_SURROGATES = re.compile("[\ud800-\udfff]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes, source: object) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252. `source` names it in a message."""
    from charset_normalizer import from_bytes

    found = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if found is None:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(found)


def encodable(text: str) -> str:
    """`text` with each lone surrogate replaced, so that it can be written as UTF-8."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))

"""Read a list of phrases, one on each line, however an editor or a shell saved it."""

from typing import BinaryIO

from runner.errors import InputError
from runner.text import decode, with_line_feeds

LARGEST_BYTES = 20_000_000


def read_phrases(stream: BinaryIO) -> list[str]:
    """Each line, stripped, blank ones included. UTF-8, UTF-16 and Windows-1252 are understood."""
    data = stream.read(LARGEST_BYTES + 1)
    if len(data) > LARGEST_BYTES:
        raise InputError(f"The input is over {LARGEST_BYTES // 1_000_000} MB. Split it into smaller parts.")
    text = decode(data, "The input", bare_utf16=False)
    if "\0" in text:
        raise InputError("The input is not text. Give one phrase on each line, in UTF-8.")
    lines = with_line_feeds(text).split("\n")
    return [line.strip() for line in (lines if lines[-1] else lines[:-1])]

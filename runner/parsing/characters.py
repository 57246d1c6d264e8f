"""Bring the many ways of writing a character down to one."""

import re

_FOLDED = {
    **{point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)},  # Full-width ASCII.
    **dict.fromkeys(
        [*range(9), *range(14, 32), *range(0x7F, 0xA0), 0xAD, *range(0x200B, 0x2010), 0x2060, 0xFEFF, 0xFFFD]
    ),
    **dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)]),
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], " "),
    **dict.fromkeys([0x0B, 0x0C, 0x0D, 0x85, 0x2028, 0x2029], "\n"),
    **{ord("，"): ", ", ord("："): ": ", ord("；"): "; ", ord("。"): ". ", ord("【"): "[", ord("】"): "]"},
    ord("İ"): "I",  # The one letter whose lower case is longer, which would shift every offset after it.
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def folded(text: str) -> str:
    """`text` with plain spaces and line ends, ASCII for full-width forms, and nothing invisible."""
    return _COLOUR.sub("", text).replace("\r\n", "\n").translate(_FOLDED)

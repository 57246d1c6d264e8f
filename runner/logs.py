"""Quieten other libraries' loggers for a while, and leave them as they were found."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK = threading.Lock()
_blocks: Counter[str] = Counter()
_levels: dict[str, int] = {}


@contextmanager
def silenced(*names: str) -> Iterator[None]:
    """The named loggers log nothing in the block. Blocks may overlap, on any threads.

    >>> with silenced("example"):
    ...     logging.getLogger("example.part").isEnabledFor(logging.ERROR)
    False
    >>> logging.getLogger("example").level == logging.NOTSET
    True
    """
    with _LOCK:
        _blocks.update(names)
        for name in names:
            _levels.setdefault(name, logging.getLogger(name).level)
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        with _LOCK:
            _blocks.subtract(names)
            for name in {name for name in names if not _blocks[name]}:
                logging.getLogger(name).setLevel(_levels.pop(name))

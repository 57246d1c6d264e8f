"""Remember matches, in memory and in a file that several processes share.

A phrase may quote a restricted record, so only its hash is stored. The file only saves time: when it
cannot be read or written, matching goes on without it.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from runner.matching.match import Match

FILE_NAME = "matches-2.sqlite"  # The number is the format's.
_IN_MEMORY = 100_000
_PER_QUERY = 500
_BUSY_TIMEOUT_S = 2
_SCHEMA = """
CREATE TABLE IF NOT EXISTS matches (
    key BLOB PRIMARY KEY, codes TEXT NOT NULL, method TEXT NOT NULL, similarity REAL NOT NULL,
    related TEXT NOT NULL
) WITHOUT ROWID
"""


class MatchCache:
    """The matches of one `identity`, which names everything that they depend on."""

    def __init__(self, path: Path, identity: str) -> None:
        self._path = path
        self._identity = identity
        self._memory: dict[str, Match] = {}

    def get(self, phrases: Sequence[str]) -> dict[str, Match]:
        """The known ones among `phrases`."""
        found = {phrase: match for phrase in phrases if (match := self._memory.get(phrase))}
        if missing := {self._key(phrase): phrase for phrase in phrases if phrase not in found}:
            stored = {missing[key]: match for key, match in self._read(list(missing)).items()}
            self._remember(stored)
            found.update(stored)
        return found

    def put(self, matches: dict[str, Match]) -> None:
        self._remember(matches)
        rows = [
            (
                self._key(phrase),
                " ".join(match.codes),
                match.method,
                match.similarity,
                " ".join(match.related),
            )
            for phrase, match in matches.items()
        ]
        with self._ignoring_errors(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO matches VALUES (?, ?, ?, ?, ?)", rows)

    def _read(self, keys: list[bytes]) -> dict[bytes, Match]:
        found = {}
        with self._ignoring_errors(), closing(self._connect()) as database:
            for start in range(0, len(keys), _PER_QUERY):
                some = keys[start : start + _PER_QUERY]
                query = f"SELECT * FROM matches WHERE key IN ({','.join('?' * len(some))})"
                for key, codes, method, similarity, related in database.execute(query, some):
                    found[key] = Match(tuple(codes.split()), method, similarity, tuple(related.split()))
        return found

    def _key(self, phrase: str) -> bytes:
        return hashlib.sha256(f"{self._identity}\n{phrase}".encode(errors="surrogatepass")).digest()[:16]

    def _remember(self, matches: dict[str, Match]) -> None:
        if len(self._memory) + len(matches) > _IN_MEMORY:
            self._memory = {}
        if len(matches) <= _IN_MEMORY:
            self._memory.update(matches)

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        database = sqlite3.connect(self._path, timeout=_BUSY_TIMEOUT_S)
        try:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(_SCHEMA)
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _ignoring_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                with suppress(OSError):
                    self._path.unlink()

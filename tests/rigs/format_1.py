"""Turn a workbench's store back into one that the first release could have written."""

_STATEMENTS = (
    "drop table decisions",
    "drop table doubtful",
    "alter table rejections rename to later",
    "create table rejections (key text primary key, failure text not null)",
    "insert or ignore into rejections select key, failure from later",
    "drop table later",
    "delete from _sqlite_migrations where name in ('add_decisions', 'add_rejection_windows')",
    "pragma user_version = 1",
)


def as_format_1(bench, cache="cache"):
    for statement in _STATEMENTS:
        bench.query(statement, cache)

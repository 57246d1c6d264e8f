"""Turn a workbench's store back into one that the first release could have written."""

from tests.rigs.loopback import Answer, Fault
from tests.rigs.workbench import case_number, invented_cases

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


def store_as_the_first_release(bench, monkeypatch, cache="cache"):
    """Case 0 was cut for a passing cause, 1 for its length, and 2 and 3 kept a reply that broke off."""
    said = {2: Answer("- I1", finish="length"), 3: Answer("- I1", finish="insufficient_system_resource")}

    def answer(seen):
        if case_number(seen) < 2 and "[...]" not in seen.prompt:
            return Fault("overflow")
        return said.get(case_number(seen), "- I10")

    bench.write(invented_cases(5, words=400))
    bench.server.answer = answer
    with monkeypatch.context() as patch:
        patch.setattr("runner.ask.session.unfinished", lambda *_: None)
        bench.evaluate(cache=cache, reprompts=0)
    as_format_1(bench, cache)
    bench.server.answer = lambda seen: answer(seen) if case_number(seen) == 1 else "- I10"
    bench.server.reset()

import sqlite3
from contextlib import closing

import pytest

from runner.errors import StoreError
from runner.provider.call import Request
from runner.store import Store
from runner.store.database import FILE_NAME


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)


def newer(path):
    Store(path.parent).close()
    run_sql(path, "pragma user_version = 99")


def damaged(path):
    Store(path.parent).close()
    path.write_bytes(path.read_bytes()[:100] + b"\xff" * 20_000)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "newer clibench-eval"),
        (damaged, "corrupt"),
        (lambda path: path.write_text("not a database\n" * 99), "corrupt"),
        (lambda path: run_sql(path, "create table theirs (x)"), "another program's"),
    ],
)
def test_a_store_that_is_not_ours_to_use_is_left_as_it_is(tmp_path, spoil, message):
    spoil(path := tmp_path / FILE_NAME)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Store(tmp_path)
    assert path.read_bytes() == before


def test_a_failed_transaction_leaves_nothing(tmp_path):
    with Store(tmp_path) as store:
        with pytest.raises(KeyError), store.writing() as db:
            db.execute("insert into rejections values ('k', 'overflow', 0)")
            raise KeyError
        assert store.row("select count(*) from rejections") == (0,)


def test_an_owner_is_alive_only_while_it_has_the_store_open(tmp_path):
    with Store(tmp_path) as watcher:
        with Store(tmp_path) as worker:
            worker.owners.join()
            assert watcher.owners.is_alive(worker.owners.me)
        assert not watcher.owners.is_alive(worker.owners.me)


def test_each_field_of_a_request_is_in_its_key():
    fields = {"model": "a/b", "endpoint": None, "messages": ({"role": "user", "content": "x"},)}
    fields |= {"parameters": {"max_tokens": 1}, "repeat": 0}
    others = {"model": "a/c", "endpoint": "http://h", "messages": ({"role": "user", "content": "y"},)}
    others |= {"parameters": {"max_tokens": 2}, "repeat": 1}
    assert fields.keys() == Request.__dataclass_fields__.keys()
    assert (
        len({Request(**fields).key, *(Request(**fields | {name: it}).key for name, it in others.items())})
        == 6
    )

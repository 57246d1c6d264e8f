import pytest

from runner.store import bundle, contents, merge, purge


@pytest.mark.parametrize(
    "lists",
    [
        (bundle.COPIED_TABLES, bundle.OMITTED_TABLES),
        (contents.NEEDED, purge.SPARED_TABLES),
        (merge.COPIED_TABLES, merge.OTHER_TABLES),
    ],
    ids=["bundle", "purge", "merge"],
)
def test_every_table_is_in_one_of_each_commands_lists(store, lists):
    tables = store.rows(
        "select name from sqlite_master where type = 'table' and name != '_sqlite_migrations'"
    )
    assert sorted(name for each in lists for name in each) == sorted(name for (name,) in tables)

import time

from sqlite_utils import Database

from runner.store import Store, uploads
from runner.store.database import FILE_NAME
from runner.store.schema import migrations


def test_what_the_jobs_of_format_1_left_with_providers_is_on_record(tmp_path):
    db = Database(tmp_path / FILE_NAME)
    migrations.apply(db, stop_before="add_decisions")
    jobs = [
        ("collected", "openai/x", "ended", "file-1", "batch_1", 0),
        ("refused", "openai/x", "ended", "file-2", None, 0),
        ("running", "anthropic/x", "submitted", "", "msgbatch_1", 0),
        ("fileless", "anthropic/x", "ended", "", None, 0),
        ("expired", "openai/x", "ended", "file-3", None, 40),
        ("lasting", "azure/x", "ended", "file-4", None, 40),
    ]
    for *fields, days in jobs:
        db.execute(
            "insert into jobs values (?, ?, null, 'owner', ?, ?, ?, 1, ?)",
            [*fields, time.time() - days * 86400],
        )
    db.close()
    with Store(tmp_path) as store:
        assert {upload.job for upload in uploads.remaining(store)} == {"refused", "running", "lasting"}

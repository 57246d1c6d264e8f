"""The store's tables, as ordered migrations.

Never edit or rename a released step. Add another, and raise FORMAT if older code could misread the result.
"""

import sqlite3

from sqlite_utils import Database, Migrations

from runner.store.format_1 import derive_decisions
from runner.store.result_ids import record_result

FORMAT = 2
APPLICATION_ID = 0x436C4942  # "ClIB"

migrations = Migrations("clibench")

_FIRST_TABLES = """
-- What was asked and answered. These rows belong to no run, and every run may use them.
create table messages (hash text primary key, message text not null);
create table requests (
    key text primary key, model text not null, endpoint text,
    messages text not null, parameters text not null, repeat integer not null
);
create table replies (
    key text primary key, model text not null, model_version text, finish text not null,
    input_tokens integer, output_tokens integer,
    cached_tokens integer, cache_write_tokens integer, reasoning_tokens integer,
    cost_usd real, price text, batch integer not null, received_at real not null, raw text not null
);
-- Verdicts on a prompt that steer a conversation: `overflow` and `filtered`.
create table rejections (key text primary key, failure text not null);
-- What an agent's tools returned, so that a better search never changes a stored conversation.
create table tool_results (key text primary key, result text not null);
-- A model's window and caps as first seen, so that a new price table never changes a prompt.
create table model_sizes (model text not null, declared text not null, sizes text not null,
    primary key (model, declared));

-- The ledger. A call is `sent` (its worst case is reserved), `billed` or `possibly billed`.
-- Amounts are whole billionths of a dollar, so that sums are exact. Null is unknown.
create table calls (
    id text primary key, run text not null, shard text not null, key text not null, model text not null,
    owner text not null, job text, state text not null, nano_usd integer, sent_at real not null
);
create index calls_open on calls (key) where state = 'sent';
create index calls_by_run on calls (run);
create table spend (run text not null, shard text not null, nano_usd integer not null,
    primary key (run, shard));
create trigger call_added after insert on calls begin
    insert into spend values (new.run, new.shard, coalesce(new.nano_usd, 0))
    on conflict (run, shard) do update set nano_usd = nano_usd + excluded.nano_usd;
end;
create trigger call_changed after update of nano_usd on calls begin
    update spend set nano_usd = nano_usd + coalesce(new.nano_usd, 0) - coalesce(old.nano_usd, 0)
    where run = new.run and shard = new.shard;
end;
create trigger call_removed after delete on calls begin
    update spend set nano_usd = nano_usd - coalesce(old.nano_usd, 0)
    where run = old.run and shard = old.shard;
end;
-- A batch job is `submitting`, `submitted`, `ended` or `abandoned`.
create table jobs (
    id text primary key, model text not null, endpoint text, owner text not null, state text not null,
    file_id text, provider_id text, size integer not null, created_at real not null
);

-- Runs and their results, all derived from the replies.
create table runs (id text primary key, created_at real not null, definition text not null);
create table invocations (
    id text primary key, run text not null, started_at real not null, state text not null,
    owner text not null, command text not null, settings text not null,
    scorers text not null, sizes text not null, prices text not null, problems text not null
);
create table selection (
    invocation text not null, task text not null, position integer not null, case_id text not null,
    primary key (invocation, task, position)
) without rowid;
create table cases (
    data text not null, id text not null, patient text not null,
    groups text not null, gold text not null, restricted integer not null, primary key (data, id)
);
create table answers (
    run text not null, scorer text not null, label text not null, task text not null,
    case_id text not null, repeat integer not null, outcome text not null, reprompts integer not null,
    truncated integer not null, cut_off integer not null, counts text not null, first_counts text not null,
    turns text not null, items text not null, text text not null,
    primary key (run, scorer, label, task, case_id, repeat)
);
"""


@migrations()
def create_tables(db: Database) -> None:
    # executescript would commit the migration's transaction, so the statements go one by one.
    statement = ""
    for line in _FIRST_TABLES.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
    db.execute(f"pragma application_id = {APPLICATION_ID}")
    db.execute("pragma user_version = 1")


_DECISIONS = """
create table decisions (
    -- Whether a run followed a reply up, by a `reprompt` or a try with a `raise cap`. `wanted` is what
    -- version `parser` would have done, the last to read the reply.
    key text not null, kind text not null, run text not null,
    taken integer not null, wanted integer not null, parser text, primary key (key, kind, run)
) without rowid
"""


@migrations()
def add_decisions(db: Database) -> None:
    db.execute(_DECISIONS)
    db.conn.executemany(
        "insert into decisions values (?1, ?2, ?3, ?4, ?4, null) "
        "on conflict (key, kind, run) do update set taken = max(taken, excluded.taken)",
        derive_decisions(db.conn),
    )
    db.execute("pragma user_version = 2")


_REJECTION_WINDOWS = (
    "alter table rejections rename to earlier_rejections",
    """
    create table rejections (
        -- Verdicts on a prompt: `overflow` and `filtered`. `window` is the model's as then known, or 0.
        key text not null, failure text not null, window integer not null, primary key (key, window)
    ) without rowid
    """,
    # Format 1 kept no window, so a verdict holds for each one that a run has used, and all of them replay.
    """
    with windows as materialized (
        select distinct model.key as model, json_extract(model.value, '$.window') as size
        from runs, json_each(definition, '$.identity.models') as model
    )
    insert or ignore into rejections select key, failure, coalesce(size, 0)
    from earlier_rejections left join requests using (key) left join windows using (model)
    """,
    "drop table earlier_rejections",
    """
    create table doubtful (
        -- What format 1 stored without telling its cause: any overflow, and replies that broke off.
        key text primary key
    ) without rowid
    """,
    """
    insert into doubtful
    select key from rejections where failure = 'overflow' and key not in (select key from replies)
    union
    select key from replies join requests using (key)
    where finish = 'length' and requests.model not like 'embedded/%'
        and output_tokens < min(json_extract(parameters, '$.max_tokens') / 2, input_tokens)
        and (output_tokens < 256 or output_tokens & (output_tokens - 1) and output_tokens % 500)
    union
    select key from replies where iif(json_valid(raw), lower(coalesce(
        json_extract(raw, '$.choices[0].provider_specific_fields.native_finish_reason'),
        json_extract(raw, '$.choices[0].finish_reason')
    )), '') in ('insufficient_system_resource', 'aborted', 'abort', 'network_error', 'error', 'timeout')
    """,
)


@migrations()
def add_rejection_windows(db: Database) -> None:
    for statement in _REJECTION_WINDOWS:
        db.execute(statement)


_UPLOADS = """
create table uploads (
    -- What a batch job may have left with its provider: `untraced`, `traced`, `shared` or `deleted`.
    job text primary key, state text not null, account text, restricted integer not null, expires_at real
)
"""


@migrations()
def add_uploads(db: Database) -> None:
    db.execute(_UPLOADS)
    # Format 1 deleted the files of the jobs that it collected, and no others. It asked for no expiry.
    db.execute(
        "insert into uploads select id, 'traced', null, exists (select 1 from calls join runs "
        "on runs.id = run where job = jobs.id and json_extract(definition, '$.restricted')), "
        "iif(model like 'azure/%', null, created_at + 31 * 86400) "
        "from jobs where state != 'ended' or (provider_id is null and file_id != '')"
    )


_RESULTS = (
    # A finished invocation's result: see result_ids.py.
    "alter table invocations add column result text",
    "alter table invocations add column scored integer not null default 0",
    "alter table invocations add column unanswered text not null default '{}'",
    """create table former_gold (
        -- A case's gold as a result knew it, if it has been corrected since.
        run text not null, result text not null, case_id text not null, gold text not null,
        primary key (run, result, case_id)
    )""",
    """create trigger gold_corrected before update of gold on cases begin
        insert into former_gold select distinct run, result, old.id, old.gold
        from runs join invocations on run = runs.id
        where json_extract(definition, '$.identity.data') = old.data and result is not null
            and not exists (select 1 from former_gold kept
                where kept.run = runs.id and kept.result = invocations.result and kept.case_id = old.id);
    end""",
    """create trigger run_removed after delete on runs begin
        delete from former_gold where run = old.id;
    end""",
)


@migrations()
def add_results(db: Database) -> None:
    for statement in _RESULTS:
        db.execute(statement)
    finished = "select id from invocations where state != 'running' and run in (select id from runs)"
    for (invocation,) in db.execute(finished).fetchall():
        record_result(db.conn, invocation)


@migrations()
def add_budget(db: Database) -> None:
    # One row, if all that the store buys is capped. A merge leaves it alone.
    db.execute("create table budget (nano_usd integer not null)")


@migrations()
def add_uncorrected_counts(db: Database) -> None:
    # An answer's counts without corrections. Null if none of them changed it.
    db.execute("alter table answers add column uncorrected_counts text")


_POOLS = """
create table pools (
    -- The code pool files of the data with checksum `data`. Only a bundle brings them.
    data text not null, task text not null, checksum text not null, pool blob not null,
    primary key (data, task, checksum)
)
"""


@migrations()
def add_pools(db: Database) -> None:
    db.execute(_POOLS)


@migrations()
def add_tool_uses(db: Database) -> None:
    # Who needs a tool's result: a run, or for a choice of similar examples, the data with that checksum.
    db.execute("create table tool_uses (key text, user text, primary key (key, user)) without rowid")


_REVISIONS = (
    """create table revisions (
        -- When a unit's answer last gave way to another conversation: see revisions.py.
        run text not null, label text not null, task text not null, case_id text not null,
        repeat integer not null, revised_at real not null, primary key (run, label, task, case_id, repeat)
    ) without rowid""",
    """create table cleared_doubts (
        -- Doubtful outcomes that were asked for again. `received_at` is the reply's, or 0 for an overflow.
        key text not null, received_at real not null, primary key (key, received_at)
    ) without rowid""",
)


@migrations()
def add_revisions(db: Database) -> None:
    for statement in _REVISIONS:
        db.execute(statement)

"""Requests, their replies, and the tool results and model sizes that enter prompts."""

import json
import time
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

from runner.digest import canonical
from runner.provider.call import Message, ProviderReply, Request
from runner.store.database import Store
from runner.text import encodable


@dataclass(frozen=True, slots=True)
class StoredReply:
    raw: dict[str, Any]
    """A chat completion in OpenAI's format: litellm's translation, where the provider has another."""
    cost_usd: float | None


def look_up(store: Store, key: str) -> StoredReply | None:
    row = store.row("select raw, cost_usd from replies where key = ?", [key])
    return StoredReply(json.loads(row[0]), row[1]) if row else None


def cost_of(store: Store, key: str) -> float | None:
    row = store.row("select cost_usd from replies where key = ?", [key])
    return row[0] if row else 0.0


def save_request(store: Store, request: Request) -> None:
    """Each distinct message is kept once, however many models and turns it went to."""
    with store.writing() as db:
        for message_hash, message in zip(request.message_hashes, request.messages, strict=True):
            if not store.row("select 1 from messages where hash = ?", [message_hash]):
                db.execute("insert into messages values (?, ?)", [message_hash, canonical(message)])
        db.execute(
            # A bundle or a purge may have left a rejected request without its prompt.
            "insert into requests values (?, ?, ?, ?, ?, ?) on conflict (key) do update "
            "set messages = excluded.messages, parameters = excluded.parameters where messages = '[]'",
            [
                request.key, request.model, request.endpoint,
                canonical(request.message_hashes), canonical(request.parameters), request.repeat,
            ],
        )  # fmt: skip


def output_cap(store: Store, key: str) -> int:
    """The `max_tokens` of a stored request."""
    row = store.row("select json_extract(parameters, '$.max_tokens') from requests where key = ?", [key])
    return int(row[0])


def messages_of(store: Store, key: str) -> list[Message]:
    rows = store.rows(
        "select message from requests, json_each(requests.messages) as turn "
        "join messages on hash = turn.value where requests.key = ? order by turn.key",
        [key],
    )
    return [json.loads(message) for (message,) in rows]


def save_reply(
    store: Store,
    key: str,
    model: str,
    raw: Mapping[str, Any],
    reply: ProviderReply,
    *,
    cost_usd: float | None,
    price: Mapping[str, Any] | None,
    batch: bool,
) -> None:
    """The first reply to a request stands."""
    with store.writing() as db:
        db.execute(
            "insert or ignore into replies values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                key, model, reply.model_version and encodable(reply.model_version), encodable(reply.finish),
                *(astuple(reply.usage) if reply.usage else [None] * 5),
                cost_usd, price and canonical(price), batch, time.time(), json.dumps(raw),
            ],
        )  # fmt: skip


def latest_output_tokens(store: Store, model: str, parameters: Mapping[str, Any]) -> tuple[list[int], bool]:
    """The lengths of a model's latest replies, if it has given enough, and whether they had these parameters.

    Those that did come first, since a reasoning effort changes the length severalfold.
    """
    alike = (
        "json_remove(parameters, '$.max_tokens', '$.tools', '$.tool_choice', '$.response_format') "
        "= json_remove(?2, '$.max_tokens')"
    )
    for condition in (alike, "?2 is not null"):
        rows = store.rows(
            "select output_tokens from replies left join requests using (key) "
            f"where replies.model = ?1 and {condition} order by replies.rowid desc limit 200",
            [model, canonical(dict(parameters))],
        )
        if len(lengths := [tokens for (tokens,) in rows if tokens is not None]) >= 5:
            return lengths, condition == alike
    return [], False


def has_outcomes(store: Store, model: str) -> bool:
    """False if no request to a model can have a stored reply or rejection."""
    return bool(
        store.row(
            "select 1 from replies where model = ?1 union all select 1 from rejections "
            "left join requests using (key) where coalesce(model, ?1) = ?1 limit 1",
            [model],
        )
    )


def pinned_sizes(store: Store, model: str, declared: object) -> dict[str, Any] | None:
    row = store.row(
        "select sizes from model_sizes where model = ? and declared = ?", [model, canonical(declared)]
    )
    return json.loads(row[0]) if row else None


def pin_sizes(store: Store, model: str, declared: object, sizes: Mapping[str, Any]) -> None:
    with store.writing() as db:
        db.execute(
            "insert or ignore into model_sizes values (?, ?, ?)",
            [model, canonical(declared), canonical(sizes)],
        )


def forget_unused_sizes(store: Store, model: str) -> None:
    """Sizes that no stored request was made with need not stay."""
    with store.writing() as db:
        db.execute(
            "delete from model_sizes where model = ? and not exists (select 1 from requests where model = ?)",
            [model, model],
        )


def tool_result(store: Store, key: str) -> str | None:
    row = store.row("select result from tool_results where key = ?", [key])
    return row[0] if row else None


def keep_tool_result(store: Store, key: str, result: str) -> str:
    """Store a tool's result, and return the one that stands: another process may have been first."""
    if store.read_only:
        return result
    with store.writing() as db:
        db.execute("insert or ignore into tool_results values (?, ?)", [key, result])
    return tool_result(store, key) or result


def record_tool_use(store: Store, key: str, user: str) -> None:
    """Note who needs a tool's result, for `bundle` and `purge`: a run's id, or a dataset's checksum."""
    if not (store.read_only or store.row("select 1 from tool_uses where key = ? and user = ?", [key, user])):
        with store.writing() as db:
            db.execute("insert or ignore into tool_uses values (?, ?)", [key, user])

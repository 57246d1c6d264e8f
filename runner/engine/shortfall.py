"""Say what a budget lacks: how much is needed, why, and which output cap would do."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from runner.engine.quote import Quote, QuoteLine
from runner.provider.call import Usage
from runner.provider.prices import Price
from runner.results.resuming import store_budget_command
from runner.store.caps import Cap
from runner.store.ledger import to_nano
from runner.text import counted, dollars

_MARGIN = 1.25  # On the expected cost, for reprompts and the estimate's error.
_OUTPUT_CAPS = range(200, 200_000, 100)


def needs(quote: Quote) -> dict[str, float] | None:
    """What an invocation records, so that a later command can tell whether a resume would send anything."""
    if not quote.expected_usd:
        return None
    return {"request": _largest(quote).largest_usd, "run": quote.spend.priced_usd + _to_finish_usd(quote)}


def warnings(quote: Quote) -> list[str]:
    """What to say before a run under a budget."""
    if not (quote.caps and quote.expected_usd):
        return []
    models = {it.target.model.id: it.target.model for it in quote.rows_with_requests if it.target}
    found = [
        f"The budget cannot be promised for {name}, whose output cap leaves out reasoning. Each request "
        f"reserves {model.reasoning_reserve:,} tokens for it, and longer reasoning can pass the budget."
        for name, model in models.items()
        if model.reasoning_reserve
    ]
    # The run's pending requests are among those quoted.
    pending_nano = to_nano(quote.spend.pending_usd) or 0
    caps = [replace(cap, committed_nano=max(cap.committed_nano - pending_nano, 0)) for cap in quote.caps]
    one_request_usd = max(quote.worst_request_usd(line.label) for line in quote.lines)
    if min(cap.left_usd for cap in caps) < one_request_usd:
        text = _explain(quote, caps, f"cannot {'start' if quote.plan.is_new else 'resume'} this run")
    else:
        text = (
            None if quote.plan.settings.precision else _explain(quote, caps, "is unlikely to finish this run")
        )
    return [*found, text] if text else found


def explain_stop(quote: Quote) -> str | None:
    """Why the budget stopped a run, from a quote of what is left of it. None if there is room by now."""
    return _explain(quote, quote.caps, "has no room for the next request") if quote.expected_usd else None


def _explain(quote: Quote, caps: list[Cap], verdict: str) -> str | None:
    line, expected_usd = _largest(quote), quote.expected_usd or 0
    if not (short := [cap for cap in caps if cap.left_usd < expected_usd + line.largest_usd]):
        return None
    tightest = min(short, key=lambda cap: cap.left_nano)
    name = {"store": "The store's budget", "run": "The budget", "shard": "This shard's share of the budget"}
    reserve = quote.plan.targets[line.model].model.reasoning_reserve
    requests = sum(it.requests - it.cached for it in quote.lines if it.expected_usd)
    left, largest = dollars(max(tightest.left_usd, 0)), dollars(line.largest_usd)
    if left == largest:
        left, largest = f"${tightest.left_usd:.6f}", f"${line.largest_usd:.6f}"
    sentences = [
        f"{name[tightest.scope]} of {dollars(tightest.budget_usd)} {verdict}: it has "
        f"{left} left{_why_less(quote, tightest)}.",
        f"{counted(requests, 'more request')} should cost about {dollars(expected_usd)}, "
        f"and each first reserves its worst case: up to {largest} for {line.model}, with "
        f"its whole output cap{f' and {reserve:,} tokens of reasoning' * bool(reserve)}.",
        f"To finish, {' and '.join(_remedies(quote, short))}.",
        _lower_output_cap(quote, caps),
    ]
    return " ".join(sentences)


def _why_less(quote: Quote, cap: Cap) -> str:
    if cap.scope == "store":
        return " after all its runs' spend and reservations" * bool(cap.committed_nano)
    spend = quote.spend
    amounts = {"spent": spend.priced_usd, "possibly spent": spend.possibly_usd, "reserved": spend.pending_usd}
    parts = [f"{dollars(usd)} {what}" for what, usd in amounts.items() if usd]
    return f" after {' and '.join(parts)}" if parts and cap.scope == "run" else ""


def _remedies(quote: Quote, short: list[Cap]) -> list[str]:
    more_usd, remedies = _to_finish_usd(quote), []
    if own := [cap.budget_for(more_usd) for cap in short if cap.scope != "store"]:
        remedies.append(f"use --budget {max(own):.12g}")
    for cap in short:
        if cap.scope == "store":
            command = store_budget_command(quote.plan.settings.cache, cap.budget_for(more_usd))
            remedies.append(f"raise the store's budget with `{command}`")
    return remedies


def _lower_output_cap(quote: Quote, caps: list[Cap]) -> str:
    """Another output cap makes another run, which has the whole of `--budget` and no stored reply."""
    plan = quote.plan
    lines = [(line, model.price, model.reasoning_reserve) for line in quote.lines
             if line.expected_usd and (model := plan.targets[line.model].model).price]  # fmt: skip
    room_usd = min(cap.left_usd if cap.scope == "store" else cap.budget_usd / cap.shares for cap in caps)
    stored_usd = sum(line.stored_usd for line in quote.lines)
    current = max(it.target.parameters["max_tokens"] for it in quote.rows_with_requests if it.target)

    def to_start_usd(cap: int) -> float:
        return max(
            price.worst_case(it.most_input_tokens, cap + more, batch=it.batch) for it, price, more in lines
        )

    def to_finish_usd(cap: int) -> float:
        expected_usd = sum(_expected_usd(line, price, cap + more) for line, price, more in lines)
        return _MARGIN * (stored_usd + expected_usd) + to_start_usd(cap)

    def largest_within(cost_usd: Callable[[int], float]) -> int | None:
        caps = _OUTPUT_CAPS[: bisect_left(_OUTPUT_CAPS, current)]
        fitting = bisect_left(caps, True, key=lambda cap: cost_usd(cap) > room_usd)
        return caps[fitting - 1] if fitting else None

    if cap := largest_within(to_finish_usd):
        typical = max(line.output_tokens // (line.requests - line.cached) for line, *_ in lines)
        sentences = [f"Or --max-tokens {cap} would do."]
        if cap < typical:
            sentences.append(f"It may cut replies, which are expected to take {typical:,} tokens.")
        if stored_usd:
            sentences.append("It makes a new run, which buys the stored replies again.")
        return " ".join(sentences)
    if not stored_usd and to_start_usd(current) > room_usd and (cap := largest_within(to_start_usd)):
        return f"--max-tokens {cap} would start it, and none would finish it."
    return "No lower --max-tokens would do."


def _expected_usd(line: QuoteLine, price: Price, most_output_tokens: int) -> float:
    count = line.requests - line.cached
    usage = Usage(line.input_tokens // count, min(line.output_tokens // count, most_output_tokens))
    return count * price.cost(usage, batch=line.batch)


def _largest(quote: Quote) -> QuoteLine:
    return max(quote.lines, key=lambda line: line.largest_usd)


def _to_finish_usd(quote: Quote) -> float:
    return _MARGIN * (quote.expected_usd or 0) + _largest(quote).largest_usd

"""The provider's own counting: its quota and its prefix cache."""

import math
import zlib
from collections import deque

from tests.rigs.loopback.answers import count_tokens

_BLOCK_TOKENS = 128


class Meter:
    """What has been admitted in the present period."""

    def __init__(self):
        self._admitted = deque()
        self.used = 0

    def wait_s(self, amount, per_minute, now, options):
        """How long until `amount` fits, or 0. One request is always let into an empty period."""
        period_s = options.quota_period_s
        allowance = per_minute * period_s / 60
        while self._admitted and self._admitted[0][0] <= now:
            self.used -= self._admitted.popleft()[1]
        excess = self.used + amount - allowance
        if excess <= 1e-9 or not self._admitted:
            return 0.0
        for expiry, size in self._admitted:
            excess -= size
            if excess <= 1e-9:
                return expiry - now
        return self._admitted[-1][0] - now

    def admit(self, amount, per_minute, now, options):
        period_s = options.quota_period_s
        start = now if options.sliding else math.floor(now / period_s) * period_s
        # A request that is larger than a period's share holds the meter for as long as it takes to earn.
        self._admitted.append((start + max(period_s, amount * 60 / per_minute), amount))
        self.used += amount

    def state(self, per_minute, now):
        """The limit, what is left of it, and the seconds to its reset, as headers give them."""
        reset_s = max(0.0, self._admitted[-1][0] - now) if self._admitted else 0.0
        return int(per_minute), max(0, int(per_minute - self.used)), reset_s


class PrefixCache:
    def __init__(self):
        self._ready_at = {}

    def use(self, seen, min_tokens, ready_at):
        """The tokens read and written. What is written serves only requests that come after the reply."""
        if seen.api in ("anthropic", "bedrock"):
            marked = seen.marked_prefix or ""
            prefixes = [(count_tokens(marked), hash(marked))]
        else:
            prompt, size, checksum, prefixes = seen.prompt, _BLOCK_TOKENS * 4, 0, []
            for end in range(size, len(prompt) + 1, size):
                checksum = zlib.crc32(prompt[end - size : end].encode(errors="replace"), checksum)
                prefixes.append((end // 4, checksum))
        read = stored = 0
        for tokens, checksum in prefixes:
            if tokens >= min_tokens:
                if self._ready_at.setdefault((seen.model, tokens, checksum), ready_at) < seen.time:
                    read = tokens
                stored = tokens
        return read, 0 if seen.api == "gemini" else stored - read

"""Ask for a reply as a stream, and gather the stream into the body that an unstreamed call would get.

This happens below litellm, so a reply is translated, stored and priced alike whichever way it came.
Bedrock's and Cohere's streams are not read.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from runner.provider.failures import parse_json
from runner.provider.streaming import formats
from runner.provider.streaming.formats import Event

_BROKEN = {"error": {"code": 502, "message": "The stream ended before the reply did."}}


@dataclass(frozen=True)
class StreamedRequest:
    url: str
    body: bytes
    join: Callable[[list[Event]], Event | None]
    """Gives the whole reply, or None if its end never came."""

    def gather(self, stream: bytes) -> bytes:
        """The reply in a stream, or an error in the shape that providers give one."""
        whole = parse_json(stream)
        if isinstance(whole, dict):
            if self.join is not formats.ollama:
                return stream  # The server did not stream.
            stream = json.dumps(whole).encode()
        try:
            events = list(_events(stream))
            reply = next(filter(None, map(_error, events)), None) or self.join(events)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reply = None
        return json.dumps(reply or _BROKEN).encode()


def ask_for_stream(url: str, content: bytes, *, ask_for_usage: bool) -> StreamedRequest | None:
    """The streamed form of an HTTP request, or None if it has none that we read."""
    parts, body = urlsplit(url), parse_json(content)
    if not isinstance(body, dict):
        return None
    if parts.path.endswith(":generateContent"):
        path = parts.path.removesuffix(":generateContent") + ":streamGenerateContent"
        query = "&".join(filter(None, (parts.query, "alt=sse")))
        return StreamedRequest(parts._replace(path=path, query=query).geturl(), content, formats.gemini)
    for ending, join in _FORMATS.items():
        if parts.path.endswith(ending):
            body["stream"] = True
            if join is formats.chat and ask_for_usage:
                body["stream_options"] = {"include_usage": True}
            return StreamedRequest(url, json.dumps(body).encode(), join)
    return None


_FORMATS = {
    "/chat/completions": formats.chat,
    "/responses": formats.responses,
    "/v1/messages": formats.anthropic,
    "/api/chat": formats.ollama,
}


def _events(stream: bytes) -> Iterator[Event]:
    """Server-sent events, or Ollama's lines of JSON. An event that is cut short raises ValueError."""
    data: list[bytes] = []
    for line in [*stream.removeprefix(b"\xef\xbb\xbf").splitlines(), b""]:
        if line.startswith(b"{"):
            yield json.loads(line)
        elif line.startswith(b"error:"):  # Older llama.cpp.
            yield {"error": json.loads(line.removeprefix(b"error:"))}
        elif line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:"))
        elif not line:
            text, data = b"\n".join(data).strip(), []
            if text and text != b"[DONE]":
                yield json.loads(text)


def _error(event: Event) -> Event | None:
    choice: Event = next(iter(event.get("choices") or ()), {})
    error = event.get("error") or choice.get("error") or (event.get("type") == "error" and event)
    return {"error": error} if error else None

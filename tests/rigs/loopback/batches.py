"""The batch APIs of OpenAI, Azure and Anthropic. A job's rows are answered and billed when it is made."""

import itertools
import json
import random
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

from tests.rigs.loopback.answers import Fault, Seen
from tests.rigs.loopback.refusals import write_error
from tests.rigs.loopback.replies import write_reply
from tests.rigs.loopback.requests import key_of, read_request

_PATH = re.compile(r"/(messages/batches|batches|files)(?:/([\w-]+))?(?:/(results|content))?$")


@dataclass
class Job:
    id: str
    api: str
    custom_ids: list
    created: float
    """Unix time."""
    metadata: dict | None = None
    input_file_id: str | None = None
    failure: str | None = None
    results: list = field(default_factory=list)
    """Pairs of an outcome (`succeeded`, `errored` or `expired`) and its line, shuffled."""
    deleted: bool = False


class Batches:
    def __init__(self, server):
        self._server = server
        self._numbers = itertools.count(1)
        self.jobs = {}
        self.files = {}
        self.expiries = {}
        self._names = {}

    async def handle(self, request, data):
        """The response, or None if the path is not a batch API's."""
        if not (found := _PATH.search(request.path)):
            return None
        kind, id, part = found.groups()
        api = "anthropic" if "messages" in kind else "azure" if "/openai/" in request.path else "openai"
        caller = Seen(api, "", [], {}, key=key_of(request.headers))
        body, fault = None, None
        if self._server.key and caller.key != self._server.key:
            fault = Fault("bad_key")
        elif api == "anthropic" and "anthropic-version" not in request.headers:
            fault = Fault("bad_request", "anthropic-version: header is required")
        elif fault := (refuse := self._server.refuse_batch_call) and refuse(request.method, request.path):
            pass
        elif kind == "files":
            body, fault = self._file(api, request, data, id, part)
        elif id:
            body, fault = self._job(request.method, id, part)
        elif request.method == "GET":
            body = self._page(api, request.query)
        else:
            body, fault = self._create(caller, json.loads(data))
        if isinstance(body, bytes):
            return web.Response(body=body, content_type="application/octet-stream")
        return await self._server.respond(request, caller, body, fault)

    def _file(self, api, request, data, id, part):
        if request.method == "POST":
            boundary = b"\r\n--" + request.headers["Content-Type"].partition("boundary=")[2].encode()
            pieces = [piece.partition(b"\r\n\r\n") for piece in (b"\r\n" + data).split(boundary)[1:-1]]
            form = {re.search(rb' name="(.*?)"', head)[1]: value for head, _, value in pieces}
            if form.get(b"purpose") != b"batch" or b'.jsonl"' not in data:
                return None, Fault("bad_request", "A batch file needs purpose=batch and a .jsonl name.")
            seconds = int(form.get(b"expires_after[seconds]", 0)) or None
            if not _is_allowed(api, seconds):
                return None, Fault("bad_request", "Invalid expires_after.")
            id = f"file-{next(self._numbers)}"
            self.files[id], self.expiries[id] = form[b"file"], seconds
            self._names[id] = re.search(rb'filename="(.*?)"', data)[1].decode()
            if fault := self._server.on_upload and self._server.on_upload(id):
                return {"id": id}, fault
        if not id:
            files = [{"id": id, "filename": name} for id, name in self._names.items() if id in self.files]
            return {"object": "list", "data": files, "has_more": False}, None
        if id not in self.files:
            return None, Fault("unknown_model", f"No such File object: {id}")
        if request.method == "DELETE":
            del self.files[id]
            return {"id": id, "object": "file", "deleted": True}, None
        if part:
            return self.files[id], None
        return {"id": id, "object": "file", "bytes": len(self.files[id]), "status": "processed"}, None

    def _create(self, caller, body):
        server = self._server
        if fault := server.refuse_create and server.refuse_create():
            return None, fault
        if caller.api == "anthropic":
            rows = body["requests"]
        elif body["input_file_id"] in self.files and body["completion_window"] == "24h":
            rows = [json.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
        else:
            return None, Fault("bad_request", "Invalid input_file_id or completion_window.")
        ids = [row["custom_id"] for row in rows]
        if not ids or len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]{1,64}", id) for id in ids):
            return None, Fault("bad_request", "Each custom_id must be unique, and 1 to 64 characters long.")
        seconds = body.get("output_expires_after", {}).get("seconds")
        if not _is_allowed(caller.api, seconds):
            return None, Fault("bad_request", "Invalid output_expires_after.")
        queued = sum(len(job.results) for job in self.jobs.values() if not self.has_ended(job))
        is_full = server.batch_queue_rows is not None and queued + len(rows) > server.batch_queue_rows
        if is_full and caller.api == "azure":
            return None, Fault("queue_full")
        id = f"{'msgbatch' if caller.api == 'anthropic' else 'batch'}_{next(self._numbers)}"
        job = Job(id, caller.api, ids, time.time(), body.get("metadata"), body.get("input_file_id"))
        if caller.api != "anthropic":
            if len({row["body"]["model"] for row in rows}) > 1:
                job.failure = "mismatched_model"
            elif any(row["method"] != "POST" or body["endpoint"] != _endpoint(job, row) for row in rows):
                job.failure = "mismatched_endpoint"
            elif is_full:
                job.failure = "token_limit_exceeded"
            job.failure = job.failure or server.batch_failure
        if not job.failure:
            job.results = [self._run(caller, row) for row in rows]
            random.Random(server.seed).shuffle(job.results)
        if caller.api != "anthropic":
            for name, outcomes in (("output", ("succeeded",)), ("error", ("errored", "expired"))):
                if lines := _lines(job, outcomes):
                    self.files[f"file-{id}-{name}"] = lines
                    self.expiries[f"file-{id}-{name}"] = seconds
        self.jobs[id] = job
        return self._describe(job, ended=False), server.on_create and server.on_create(job)

    def _run(self, caller, row):
        seen = read_request(caller.api, "", row.get("params") or row["body"])
        seen.batch, seen.key = True, caller.key
        answer, fault, _, _ = self._server.decide(seen)
        outcome = "succeeded" if answer else "expired" if fault.kind == "expired" else "errored"
        seen.status, body = (
            (200, write_reply(seen, answer))
            if answer
            else write_error(seen, fault, window=self._server.window)
        )
        seen.ended = seen.time
        if not self._server.keep_bodies:
            seen.messages, seen.body = [], {}
        if caller.api == "anthropic":
            detail = {"succeeded": {"message": body}, "errored": {"error": body}, "expired": {}}[outcome]
            line = {"result": {"type": outcome, **detail}}
        elif outcome == "expired":
            message = "This request could not be executed before the completion window expired."
            line = {"response": None, "error": {"code": "batch_expired", "message": message}}
        else:
            line = {"response": {"status_code": seen.status, "body": body}, "error": None}
        return outcome, {"custom_id": row["custom_id"], **line}

    def _job(self, method, id, part):
        job = self.jobs.get(id)
        if job is None or job.deleted:
            return None, Fault("unknown_model", f"No batch found with id '{id}'.")
        if (part or method == "DELETE") and not self.has_ended(job):
            return None, Fault("bad_request", "The batch is still processing.")
        if method == "DELETE":
            job.deleted = True
            return {"id": id, "type": "message_batch_deleted"}, None
        if part:
            return _lines(job, ("succeeded", "errored", "expired")), None
        return self._describe(job, self.has_ended(job)), None

    def _page(self, api, query):
        jobs = [job for job in reversed(self.jobs.values()) if job.api == api and not job.deleted]
        jobs = [job for job in jobs if time.time() >= job.created + self._server.batch_listing_delay_s]
        if after := query.get("after_id" if api == "anthropic" else "after"):
            jobs = jobs[[job.id for job in jobs].index(after) + 1 :]
        page = jobs[: min(int(query.get("limit", 20)), self._server.page_size)]
        return {
            "data": [self._describe(job, self.has_ended(job)) for job in page],
            "has_more": len(page) < len(jobs),
            "first_id": page[0].id if page else None,
            "last_id": page[-1].id if page else None,
        }

    def has_ended(self, job):
        return time.time() >= job.created + self._server.batch_delay_s

    def _describe(self, job, ended):
        outcomes = [outcome for outcome, _ in job.results] if ended else []
        counts = {name: outcomes.count(name) for name in ("succeeded", "errored", "expired", "canceled")}
        if job.api == "anthropic":
            return {
                "id": job.id,
                "type": "message_batch",
                "processing_status": "ended" if ended else "in_progress",
                "request_counts": {"processing": 0 if ended else len(job.custom_ids), **counts},
                "created_at": datetime.fromtimestamp(job.created, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                "results_url": f"{self._server.url}/v1/messages/batches/{job.id}/results" if ended else None,
            }
        end = "failed" if job.failure else "expired" if counts["expired"] else "completed"
        failed = counts["errored"] + counts["expired"]
        errors = [{"code": job.failure, "message": "The batch was not accepted.", "line": None}]
        described = {
            "id": job.id,
            "object": "batch",
            "status": end if ended else "in_progress",
            "errors": {"object": "list", "data": errors} if ended and job.failure else None,
            "input_file_id": job.input_file_id,
            "output_file_id": f"file-{job.id}-output" if counts["succeeded"] else None,
            "error_file_id": f"file-{job.id}-error" if failed else None,
            "created_at": int(job.created),
            "request_counts": {"total": len(job.results), "completed": counts["succeeded"], "failed": failed},
            "metadata": job.metadata,
        }
        if job.api == "azure":  # As the samples in its REST guide have them.
            described["status"] = end.capitalize() if ended else "Validating"
            described["created_at"] = (
                f"{datetime.fromtimestamp(job.created, UTC):%Y-%m-%dT%H:%M:%S.%f}0+00:00"
            )
            described["metadata"] = None
            if not ended:
                described["request_counts"] = dict.fromkeys(described["request_counts"])
        return described


def _endpoint(job, row):
    return "/chat/completions" if job.api == "azure" else row["url"]


def _is_allowed(api, expiry_s):
    return expiry_s is None or (14 * 86400 if api == "azure" else 3600) <= expiry_s <= 30 * 86400


def _lines(job, outcomes):
    return b"".join(json.dumps(line).encode() + b"\n" for outcome, line in job.results if outcome in outcomes)

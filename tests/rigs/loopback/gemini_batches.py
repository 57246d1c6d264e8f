"""The Gemini API's batches and files, after its REST reference, its guides and google-genai 3.12."""

import itertools
import json
import random
import re
import time
from datetime import UTC, datetime

from aiohttp import web

from tests.rigs.loopback.answers import Fault, Seen
from tests.rigs.loopback.batches import Job
from tests.rigs.loopback.refusals import write_error
from tests.rigs.loopback.replies import write_reply
from tests.rigs.loopback.requests import key_of, read_request

_PATH = re.compile(r"(?:/(upload|download))?/v1beta/(files|batches|models)(?:/([^/:]+))?(?::(\w+))?")
_TYPE = "type.googleapis.com/google.ai.generativelanguage.v1main."
_RPC_CODES = {"INVALID_ARGUMENT": 3, "NOT_FOUND": 5, "RESOURCE_EXHAUSTED": 8, "UNAVAILABLE": 14}
_LONGEST_FILE_ID = 40


def _fault(status, name, message):
    return Fault(
        "bad_request", status=status, body={"error": {"code": status, "message": message, "status": name}}
    )


def _invalid(message):
    return None, _fault(400, "INVALID_ARGUMENT", message)


class GeminiBatches:
    """Its jobs and files are kept with those of the other APIs, in `shared`."""

    def __init__(self, server, shared):
        self._server, self._shared = server, shared
        self._numbers = itertools.count(1)
        self._sessions, self._names = {}, {}

    async def handle(self, request, data):
        """The response, or None if the path is not this API's."""
        if not (found := _PATH.fullmatch(request.path)):
            return None
        media, kind, id, verb = found.groups()
        server, headers = self._server, {}
        caller = Seen("gemini", id or "", [], {}, key=key_of(request.headers))
        body, fault = None, None
        if server.key and caller.key != server.key and "upload_id" not in request.query:
            fault = Fault("bad_key")
        elif fault := server.refuse_batch_call and server.refuse_batch_call(request.method, request.path):
            pass
        elif media == "upload":
            body, fault = self._upload(request, data, headers)
        elif verb == "batchGenerateContent":
            body, fault = self._create(caller, json.loads(data)["batch"])
        elif kind == "models":
            return None
        elif not id:
            body = self._page(kind, request.query)
        elif kind == "files":
            body, fault = self._file(request, id, verb)
        else:
            body, fault = self._job(request.method, f"batches/{id}")
        if isinstance(body, bytes):
            return web.Response(body=body, content_type="application/octet-stream")
        response = await server.respond(request, caller, body, fault)
        response.headers.update(headers)
        return response

    def _upload(self, request, data, headers):
        given = request.headers
        if given.get("X-Goog-Upload-Command") == "start" and given["X-Goog-Upload-Protocol"] == "resumable":
            session, file = str(next(self._numbers)), json.loads(data)["file"]
            size = int(given["X-Goog-Upload-Header-Content-Length"])
            self._sessions[session] = file.get("displayName") or file.get("display_name"), size
            url = f"{self._server.url}{request.path}?upload_id={session}&upload_protocol=resumable"
            headers.update({"X-Goog-Upload-URL": url, "X-Goog-Upload-Status": "active"})
            return {}, None
        name, size = self._sessions.pop(request.query.get("upload_id"), (None, None))
        command = given.get("X-Goog-Upload-Command"), given.get("X-Goog-Upload-Offset")
        if size != len(data) or command != ("upload, finalize", "0"):
            return _invalid("The upload does not match its session.")
        id = f"files/f{request.query['upload_id']}"
        self._shared.files[id], self._shared.expiries[id], self._names[id] = data, 48 * 3600, name
        headers["X-Goog-Upload-Status"] = "final"
        return {"file": self._describe_file(id)}, self._server.on_upload and self._server.on_upload(id)

    def _describe_file(self, id):
        size = str(len(self._shared.files[id]))
        return {"name": id, "displayName": self._names.get(id, ""), "sizeBytes": size, "state": "ACTIVE"}

    def _file(self, request, id, verb):
        name = f"files/{id}"
        if request.method == "DELETE" and len(id) > _LONGEST_FILE_ID:  # As users report of results files.
            return _invalid("* DeleteFileRequest.name: File ID cannot be more than 40 characters.")
        if name not in self._shared.files:
            message = f"You do not have permission to access the File {id} or it may not exist."
            return None, _fault(403, "PERMISSION_DENIED", message)
        if request.method == "DELETE":
            del self._shared.files[name]
            return {}, None
        if verb != "download":
            return self._describe_file(name), None
        if name in self._names or request.query.get("alt") != "media":
            return _invalid("Only generated files can be downloaded.")
        return self._shared.files[name], None

    def _create(self, caller, batch):
        server, shared = self._server, self._shared
        if fault := server.refuse_create and server.refuse_create():
            return None, fault
        file = batch["inputConfig"].get("fileName")
        if file not in shared.files or not batch.get("displayName"):
            return _invalid("A batch needs a display name and an input file.")
        rows = [json.loads(line) for line in shared.files[file].splitlines()]
        if not rows or any(row.keys() != {"key", "request"} for row in rows):
            return _invalid("Each line needs a key and a request.")
        queued = sum(len(job.results) for job in shared.jobs.values() if not shared.has_ended(job))
        if server.batch_queue_rows is not None and queued + len(rows) > server.batch_queue_rows:
            return None, _fault(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.")
        id = f"batches/{next(self._numbers):036}"
        metadata = {"model": f"models/{caller.model}", **batch}
        job = Job(
            id, "gemini", [row["key"] for row in rows], time.time(), metadata, file, server.batch_failure
        )
        if job.failure in (None, "EXPIRED"):
            job.results = [self._run(caller, row) for row in rows]
            random.Random(server.seed).shuffle(job.results)
        if not job.failure:
            lines = "".join(json.dumps(line, ensure_ascii=False) + "\n" for _, line in job.results)
            shared.files[_output(job)], shared.expiries[_output(job)] = lines.encode(), 42 * 86400
        shared.jobs[id] = job
        return self._describe(job, ended=False), server.on_create and server.on_create(job)

    def _run(self, caller, row):
        seen = read_request("gemini", caller.model, row["request"])
        seen.batch, seen.key = True, caller.key
        answer, fault, _, _ = self._server.decide(seen)
        seen.ended = seen.time
        if answer:
            seen.status, line = 200, {"response": write_reply(seen, answer)}
        else:
            seen.status, body = write_error(seen, fault, window=self._server.window)
            error = body["error"]
            line = {"error": {"code": _RPC_CODES.get(error["status"], 13), "message": error["message"]}}
        if not self._server.keep_bodies:
            seen.messages, seen.body = [], {}
        return "succeeded" if answer else "errored", {"key": row["key"], **line}

    def _job(self, method, name):
        job = self._shared.jobs.get(name)
        if job is None or job.deleted:
            return None, _fault(404, "NOT_FOUND", "Requested entity was not found.")
        if method == "GET":
            return self._describe(job, self._shared.has_ended(job)), None
        job.deleted = True  # Running or not, and the reference says that it is not cancelled.
        if not self._server.batch_results_outlive_job:
            self._shared.files.pop(_output(job), None)
        return {}, None

    def _page(self, kind, query):
        server, shared = self._server, self._shared
        if kind == "files":
            field, entries = "files", [self._describe_file(id) for id in self._names if id in shared.files]
        else:
            jobs = [job for job in shared.jobs.values() if job.api == "gemini" and not job.deleted]
            jobs = [job for job in jobs if time.time() >= job.created + server.batch_listing_delay_s]
            field, entries = "operations", [self._describe(job, shared.has_ended(job)) for job in jobs[::-1]]
        start = int(query.get("pageToken", 0))
        end = start + min(int(query.get("pageSize", 10)), server.page_size)
        page = {field: entries[start:end], "nextPageToken": str(end) if end < len(entries) else ""}
        return {name: value for name, value in page.items() if value}  # Protobuf leaves out what is empty.

    def _describe(self, job, ended):
        """An Operation, whose metadata is the GenerateContentBatch."""
        outcomes = [outcome for outcome, _ in job.results] if ended else []
        counts = {
            "requestCount": len(job.custom_ids),
            "successfulRequestCount": outcomes.count("succeeded"),
            "failedRequestCount": outcomes.count("errored"),
            "pendingRequestCount": len(job.custom_ids) - len(outcomes),
        }
        end = "EXPIRED" if job.failure == "EXPIRED" else "FAILED" if job.failure else "SUCCEEDED"
        batch = job.metadata | {
            "@type": f"{_TYPE}GenerateContentBatch",
            "name": job.id,
            "createTime": f"{datetime.fromtimestamp(job.created, UTC):%Y-%m-%dT%H:%M:%S.%f}000Z",
            "batchStats": {name: str(count) for name, count in counts.items() if count},
            "state": f"BATCH_STATE_{end if ended else 'PENDING'}",
        }
        if not ended:
            return {"name": job.id, "metadata": batch}
        if job.failure:
            error = {"code": _RPC_CODES.get(job.failure, 13), "message": "The batch failed."}
            return {"name": job.id, "metadata": batch, "done": True, "error": error}
        output = {"responsesFile": _output(job)}
        response = {"@type": f"{_TYPE}GenerateContentBatchOutput", **output}
        return {"name": job.id, "metadata": batch | {"output": output}, "done": True, "response": response}


def _output(job):
    return job.id.replace("batches/", "files/batch-")

"""Vertex AI's custom jobs, as far as `submit` uses them, on loopback."""

import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from fake_storage import LoopbackServer

_ROUTE = re.compile(r"/v1/(projects/[^/]+/locations/[^/]+/customJobs)(?:/(\d+)(:cancel)?)?")
ENDED = {"SUCCEEDED", "FAILED", "CANCELLED"}


class FakeVertex(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.jobs = []
        self.calls = []  # (verb, headers)
        # The states that each look at a job finds. The last one stays.
        self.course = ["PENDING", "RUNNING", "SUCCEEDED"]
        # By verb, what meets its next calls: a status or "drop" in place of the work, or in a tuple after it.
        self.faults = {"create": [], "list": [], "get": [], "cancel": []}
        self.hidden_for = 0  # So many listings miss a new job.
        self._hidden = {}

    def count(self, verb):
        return sum(call[0] == verb for call in self.calls)

    def create(self, parent, body):
        number = len(self.jobs) + 1
        name = f"{parent}/{number}"
        self._hidden[name] = self.hidden_for
        made = {"name": name, "state": "JOB_STATE_QUEUED", "createTime": f"2030-01-01T00:00:{number:02}Z"}
        self.jobs.append(json.loads(body) | made)
        return self.jobs[-1]

    def list(self, parent, query):
        """Newest first, one to a page, after an empty page."""
        key, value = re.fullmatch(r'labels\.([a-z-]+)="(\w+)"', query["filter"][0]).groups()
        page = int(query.get("pageToken", ["a&b=0"])[0].removeprefix("a&b="))
        if page == 0:
            self._hidden = {name: left - 1 for name, left in self._hidden.items()}
        found = [
            job
            for job in reversed(self.jobs)
            if job["name"].startswith(parent)
            and job["labels"][key] == value
            and self._hidden[job["name"]] < 0
        ]
        reply = {"customJobs": [found[page - 1]]} if page else {}
        return reply | ({"nextPageToken": f"a&b={page + 1}"} if page < len(found) else {})

    def get(self, job):
        state = job["state"].removeprefix("JOB_STATE_")
        if state == "CANCELLING":
            state = "CANCELLED"
        elif state not in ENDED:
            state = self.course.pop(0) if len(self.course) > 1 else self.course[0]
        job["state"] = f"JOB_STATE_{state}"
        if state == "FAILED":
            job["error"] = {"code": 3, "message": "workerpool0-0 exited with a non-zero status of 1"}
        return job


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parent, number, cancels = _ROUTE.fullmatch(url.path).groups()
        posts = self.command == "POST"
        verb = {(0, 0, 0): "list", (1, 0, 0): "create", (0, 1, 0): "get", (1, 1, 1): "cancel"}[
            posts, bool(number), bool(cancels)
        ]
        server.calls.append((verb, self.headers))
        fault = server.faults[verb].pop(0) if server.faults[verb] else None
        reply = {}
        if fault is None or isinstance(fault, tuple):
            if verb == "create":
                reply = server.create(parent, body)
            elif verb == "list":
                reply = server.list(parent, parse_qs(url.query))
            elif verb == "get":
                reply = server.get(server.jobs[int(number) - 1])
            else:
                server.jobs[int(number) - 1]["state"] = "JOB_STATE_CANCELLING"
        status = fault[0] if isinstance(fault, tuple) else fault
        if status == "drop":
            return
        if status:
            reply = {"error": {"code": status, "message": f"the mock says {status}"}}
        data = json.dumps(reply).encode()
        self.send_response(status or 200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = serve  # noqa: N815

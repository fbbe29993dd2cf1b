"""Cloud Storage's JSON API on loopback, with latency and seeded faults.

As a program it serves the subfolders of a folder as buckets, and prints its endpoint.
"""

import argparse
import json
import random
import re
import socket
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

PAGE_SIZE = 1000
CHUNK_BYTES = 256 << 10
FAULTS = ("429", "500", "503", "dropped", "reply lost", "reply cut", "upload cut")


class LoopbackServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.endpoint = f"http://{self.host}"
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        # Clients are killed, and end downloads early.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers=None, share=1.0):
        """Sends only a `share` of the body."""
        if isinstance(body, dict):
            body = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: int(len(body) * share)])


class _MetadataHandler(_Handler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.token is None:
            self.reply(404)
        elif "/token" in self.path:
            self.reply(200, {"access_token": self.server.token, "expires_in": 3600, "token_type": "Bearer"})
        else:
            self.reply(200, {"email": "trainer@example.com", "scopes": []})


class FakeMetadataServer(LoopbackServer):
    """Notes each request. Without a token it is that of a machine with no service account."""

    def __init__(self, token=None):
        super().__init__(_MetadataHandler)
        self.token = token


def offline_environment(storage, metadata, empty_folder):
    """Variables under which nothing but these two servers can be reached for storage or credentials."""
    return {
        "CLOUD_STORAGE_EMULATOR_ENDPOINT": storage.endpoint,
        "BOXWRIGHT_STORAGE_ENDPOINT": storage.endpoint,
        "GCE_METADATA_ROOT": metadata.host,
        "GCE_METADATA_HOST": metadata.host,
        "GOOGLE_GCLOUD_ADC_PATH_OVERRIDE": str(empty_folder / "no-credentials.json"),
        "no_proxy": "127.0.0.1,localhost",
    }


@dataclass
class Request:
    method: str
    kind: str  # "stat", "read", "list", "write", "chunk", "copy" or "delete".
    bucket: str
    name: str
    query: dict
    headers: dict  # The names are in small letters.
    body: bytes = field(repr=False)
    bytes_sent: int = 0


@dataclass
class Blob:
    data: bytes
    generation: int
    unpacked: bytes | None = None  # If `data` is stored with Content-Encoding: gzip.


@dataclass
class Upload:
    request: Request
    data: bytearray = field(default_factory=bytearray)
    result: tuple | None = None


class RefusalError(Exception):
    """Its arguments are a status and a message."""


class FakeStorage(LoopbackServer):
    def __init__(self, *buckets):
        super().__init__(_StorageHandler)
        self.buckets = {name: {} for name in buckets}
        self.latency = 0.0
        self.token = None  # What each request must bear. With None, it must bear nothing.
        # Called with each Request. It may wait, raise RefusalError, or return one of FAULTS.
        self.before = lambda request: None
        self.injected = Counter()
        self._fault_rate = 0.0
        self._random = random.Random(0)
        self._uploads = []
        self._generation = 1_700_000_000_000_000
        self._lock = threading.RLock()

    def inject_faults(self, rate, seed):
        """This share of the requests meets one of FAULTS, and listings come in short or empty pages."""
        self._fault_rate, self._random = rate, random.Random(seed)

    def put(self, url, data, unpacked=None):
        bucket, name = _split(url)
        with self._lock:
            self._generation += 1
            self.buckets[bucket][name] = Blob(bytes(data), self._generation, unpacked)

    def get(self, url):
        bucket, name = _split(url)
        return self.buckets[bucket][name].data

    def names(self, url):
        """Of all the objects below a folder, from that folder."""
        bucket, name = _split(url)
        prefix = f"{name}/" if name else ""
        with self._lock:
            return sorted(key[len(prefix) :] for key in self.buckets[bucket] if key.startswith(prefix))

    def put_folder(self, url, folder):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{url}/{path.relative_to(folder)}", path.read_bytes())

    def get_folder(self, url, folder):
        with self._lock:
            for name in self.names(url):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(self.get(f"{url}/{name}"))
        return folder

    def parse(self, method, target, headers, body):
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        if "upload_id" in query:
            start = self._uploads[int(query["upload_id"])].request
            return Request(method, "chunk", start.bucket, start.name, query, headers, body)
        parts = re.fullmatch(r"(/upload)?/storage/v1/b/([^/]+)/o(?:/([^/]+))?(?:/rewriteTo(/.*))?", url.path)
        upload, bucket, name, destination = parts.groups()
        if upload:
            kind, name = "write", query["name"]
        elif destination:
            kind, name, query["to"] = "copy", unquote(name), destination
        elif name:
            kind = "delete" if method == "DELETE" else "read" if query.get("alt") == "media" else "stat"
            name = unquote(name)
        else:
            kind, name = "list", query.get("prefix", "")
        return Request(method, kind, bucket, name, query, headers, body)

    def draw_fault(self, request):
        fault = self.before(request)
        with self._lock:
            if fault is None and self._random.random() < self._fault_rate:
                # The rarest so far, so that a short test meets them all.
                is_upload = request.kind in ("write", "chunk")
                possible = [one for one in FAULTS if is_upload or one != "upload cut"]
                fault = min(possible, key=lambda one: (self.injected[one], self._random.random()))
            if fault:
                self.injected[fault] += 1
        return fault

    def answer(self, request):
        """A status, a body and headers."""
        if request.headers.get("authorization") != (self.token and f"Bearer {self.token}"):
            raise RefusalError(401, "Invalid Credentials")
        with self._lock:
            if request.bucket not in self.buckets:
                raise RefusalError(404, "Not Found")
            return getattr(self, f"_{request.kind}")(request)

    def keep_part(self, request):
        """What a chunk leaves whose connection was cut half way."""
        if request.kind != "chunk" or not request.body:
            return
        with self._lock:
            self._store_chunk(request, len(request.body) // 2 // CHUNK_BYTES * CHUNK_BYTES)

    def _blob(self, request):
        blob = self.buckets[request.bucket].get(request.name)
        if not blob or int(request.query.get("generation", blob.generation)) != blob.generation:
            raise RefusalError(404, "Not Found")
        return blob

    def _describe(self, bucket, name):
        blob = self.buckets[bucket][name]
        described = {"bucket": bucket, "name": name, "size": str(len(blob.data))}
        encoding = {} if blob.unpacked is None else {"contentEncoding": "gzip"}
        return described | encoding | {"generation": str(blob.generation)}

    def _check_condition(self, request):
        blob = self.buckets[request.bucket].get(request.name)
        generation = blob.generation if blob else 0
        if int(request.query.get("ifGenerationMatch", generation)) != generation:
            raise RefusalError(412, "Precondition Failed")

    def _stat(self, request):
        self._blob(request)
        return 200, self._describe(request.bucket, request.name), {}

    def _read(self, request):
        blob = self._blob(request)
        headers = {"x-goog-generation": blob.generation, "x-goog-stored-content-length": len(blob.data)}
        if blob.unpacked is not None:
            return 200, blob.unpacked, headers | {"x-guploader-response-body-transformations": "gunzipped"}
        if "range" not in request.headers:
            return 200, blob.data, headers
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["range"]).groups()
        first, last = int(first), min(int(last or len(blob.data)), len(blob.data) - 1)
        if first > last:
            raise RefusalError(416, "Range Not Satisfiable")
        headers["Content-Range"] = f"bytes {first}-{last}/{len(blob.data)}"
        return 206, memoryview(blob.data)[first : last + 1], headers

    def _list(self, request):
        prefix, after = request.name, request.query.get("pageToken", "@")[1:]
        names = {name for name in self.buckets[request.bucket] if name.startswith(prefix)}
        folded = names - {name for name in names if "/" not in name[len(prefix) :]}
        if "delimiter" not in request.query:
            folded = set()
        prefixes = {name[: name.index("/", len(prefix)) + 1] for name in folded}
        rest = sorted(name for name in (names - folded) | prefixes if name > after)
        size = int(request.query.get("maxResults", PAGE_SIZE))
        if self._fault_rate > 0 and self._random.random() < 0.5:
            size = min(size, self._random.randrange(3))
            self.injected["short page"] += 1
        page = rest[:size]
        listing = {
            "items": [self._describe(request.bucket, name) for name in page if name not in prefixes],
            "prefixes": [name for name in page if name in prefixes],
        }
        token = {"nextPageToken": "@" + (page[-1] if page else after)} if len(rest) > size else {}
        return 200, listing | token, {}

    def _publish(self, request, data):
        self._check_condition(request)
        self.put(f"gs://{request.bucket}/{request.name}", data)
        return 200, self._describe(request.bucket, request.name), {}

    def _write(self, request):
        if request.query["uploadType"] == "resumable":
            self._check_condition(request)
            self._uploads.append(Upload(request))
            return 200, b"", {"Location": f"{self.endpoint}/upload?upload_id={len(self._uploads) - 1}"}
        if request.query["uploadType"] == "media":
            return self._publish(request, request.body)
        boundary = request.headers["content-type"].split("boundary=")[1]
        part = request.body.split(f"\r\n--{boundary}".encode())[1]
        return self._publish(request, part.split(b"\r\n\r\n", 1)[1])

    def _store_chunk(self, request, size):
        upload = self._uploads[int(request.query["upload_id"])]
        first, total = re.fullmatch(
            r"bytes (?:(\d+)-\d+|\*)/(\d+|\*)", request.headers["content-range"]
        ).groups()
        if first is not None and not upload.result:
            if int(first) > len(upload.data) or (total == "*" and size % CHUNK_BYTES):
                raise RefusalError(400, "The chunk leaves a gap, or is no multiple of 256 KiB")
            upload.data += request.body[len(upload.data) - int(first) : size]
        return upload, total

    def _chunk(self, request):
        upload, total = self._store_chunk(request, len(request.body))
        if not upload.result and total == str(len(upload.data)):
            upload.result = self._publish(upload.request, upload.data)
            upload.data = bytearray()
        return upload.result or (
            308,
            b"",
            {"Range": f"bytes=0-{len(upload.data) - 1}"} if upload.data else {},
        )

    def _copy(self, request):
        bucket, name = map(unquote, re.fullmatch(r"/b/([^/]+)/o/(.+)", request.query["to"]).groups())
        self.put(f"gs://{bucket}/{name}", self._blob(request).data)
        described = self._describe(bucket, name)
        sizes = {"totalBytesRewritten": described["size"], "objectSize": described["size"]}
        return 200, sizes | {"done": True, "resource": described}, {}

    def _delete(self, request):
        self._blob(request)
        self._check_condition(request)
        del self.buckets[request.bucket][request.name]
        return 204, b"", {}


class _StorageHandler(_Handler):
    def serve(self):
        storage = self.server
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return self.hang_up()
        request = storage.parse(self.command, self.path, headers, body)
        storage.requests.append(request)
        time.sleep(storage.latency)
        fault = None
        try:
            fault = storage.draw_fault(request)
            if fault == "upload cut":
                storage.keep_part(request)
            if fault in ("dropped", "upload cut"):
                return self.hang_up()
            if fault and fault.isdigit():
                raise RefusalError(int(fault), "Try again")
            status, body, headers = storage.answer(request)
        except RefusalError as refusal:
            status, message = refusal.args
            body, headers = {"error": {"code": status, "message": message}}, {}
        finally:
            request.body = b""
        if fault != "reply lost":
            request.bytes_sent = len(body) if request.kind == "read" and status < 300 else 0
            self.reply(status, body, headers, 0.5 if fault == "reply cut" else 1)
        return self.hang_up() if fault in ("reply lost", "reply cut") else None

    def hang_up(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_WR)

    do_GET = do_POST = do_PUT = do_DELETE = serve  # noqa: N815


def _split(url):
    bucket, _, name = url.removeprefix("gs://").partition("/")
    return bucket, name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--latency", type=float, default=0, help="seconds before each reply")
    arguments = parser.parse_args()
    buckets = [path for path in arguments.folder.iterdir() if path.is_dir()]
    with FakeStorage(*(path.name for path in buckets)) as storage:
        storage.latency = arguments.latency
        for path in buckets:
            storage.put_folder(f"gs://{path.name}", path)
        print(storage.endpoint, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()

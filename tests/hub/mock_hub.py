"""Enough of the Hugging Face hub, on loopback, with faults on request."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "c0ffee" + "0" * 34


def sha256(contents):
    return hashlib.sha256(contents).hexdigest()


class MockHub(ThreadingHTTPServer):
    """As the real one does, it sends large files on to another server: `storage`."""

    def __init__(self, files, storage=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = files  # By "owner/name/file".
        self.storage = storage
        self.revisions = ["main", COMMIT]
        self.token = None
        self.faults = []  # One for each coming download of weights.
        self.refusals = []  # A status and headers, for each coming request of any kind.
        self.bare = False  # As a plain mirror, it gives no reason for a 404.
        self.requests = []
        self.released = threading.Event()
        self.stalled = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """Tests kill clients."""

    def __exit__(self, *failure):
        self.released.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": 0, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        hub = self.server
        hub.requests.append(self)
        path = urlsplit(self.path).path  # A proxy is given the whole address.
        _, owner, name, _, revision, file = path.split("/")
        contents = hub.files.get(f"{owner}/{name}/{file}")
        if hub.refusals:
            status, headers = hub.refusals.pop(0)
            return self.answer(status, **headers)
        if self.headers["Authorization"] == "Bearer stale":
            return self.answer(401, X_Error_Message="Invalid credentials in Authorization header")
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.answer(401)
        if contents is None or revision not in hub.revisions:
            return self.answer(404, **({} if hub.bare else self.why_missing(owner, name, revision)))
        large = file.endswith(".safetensors")
        if large and hub.storage:
            tag = f'"{sha256(contents)}"'
            location = hub.storage.url + path
            return self.answer(302, Location=location, X_Linked_Etag=tag, X_Repo_Commit=COMMIT)
        self.send_file(contents, hub.faults.pop(0) if large and hub.faults else None)

    do_HEAD = do_GET

    def why_missing(self, owner, name, revision):
        if not any(file.startswith(f"{owner}/{name}/") for file in self.server.files):
            return {"X_Error_Code": "RepoNotFound", "X_Error_Message": "Repository not found"}
        if revision not in self.server.revisions:
            return {"X_Error_Code": "RevisionNotFound"}
        return {"X_Error_Code": "EntryNotFound", "X_Repo_Commit": COMMIT}

    def send_file(self, contents, fault):
        if fault == "blocked":
            body = b'{"error": "Blocked by policy"}'
            self.answer(451, Content_Length=len(body), Content_Type="application/json")
            return self.wfile.write(body)
        if fault == "busy":
            return self.answer(503)
        tag = hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest()
        headers = {"ETag": f'"{tag}"', "X_Repo_Commit": COMMIT}
        wanted = self.headers["Range"] if fault != "no ranges" else None
        start = int(wanted.removeprefix("bytes=").removesuffix("-")) if wanted else 0
        if start >= len(contents):
            return self.answer(416)
        if wanted:
            headers["Content_Range"] = f"bytes {start}-{len(contents) - 1}/{len(contents)}"
        body = contents[start:][:: -1 if fault == "garble" else 1]
        self.answer(206 if wanted else 200, Content_Length=len(body), **headers)
        if self.command == "HEAD":
            return None
        self.wfile.write(body[: len(body) // 2])
        if fault == "stall":
            self.server.stalled.set()
            self.server.released.wait(60)
        if fault != "cut":
            self.wfile.write(body[len(body) // 2 :])
        return None

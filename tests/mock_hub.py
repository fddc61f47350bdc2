"""A model hub on the loopback address, which records every request."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME = "someone/model"


class MockHub(ThreadingHTTPServer):
    """It has one model, whose `commits` each give their files by name. The last one is `main`.

    broken: the files whose download fails. mirror: it does not say why it answers 404.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.commits, self.broken, self.requests = {}, set(), []
        self.mirror = False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, folder):
        commit = hashlib.sha1(bytes(len(self.commits))).hexdigest()
        self.commits[commit] = {path.name: path.read_bytes() for path in folder.iterdir()}
        return commit


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub = self.server
        hub.requests.append(f"{self.command} {self.path}")
        revision, _, name = self.path.partition("/resolve/")[2].rpartition("/")
        commit = revision if revision in hub.commits else list(hub.commits)[-1]
        content = hub.commits[commit].get(name)
        if self.path == f"/api/models/{NAME}":
            content = json.dumps({"id": NAME, "sha": commit}).encode()
        self.send_response(503 if name in hub.broken else 404 if content is None else 200)
        if content is None and not hub.mirror:
            self.send_header("X-Error-Code", "EntryNotFound")
        content = content or b""
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *_):
        pass

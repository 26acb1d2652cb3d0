"""A loopback server that implements the Hub's HTTP API for uploads and downloads."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

from helpers import serve_http

TOKEN = "hf_" + "made-up"
PAID_PLAN_ERROR = "Gradio Spaces on this hardware require a paid plan"
_PULL_REQUEST = {
    "num": 1,
    "title": "",
    "status": "draft",
    "createdAt": "2026-01-01T00:00:00.000Z",
    "isPullRequest": True,
    "changes": {"base": "refs/heads/main"},
    "filesWithConflicts": [],
    "events": [],
}


class _Handler(BaseHTTPRequestHandler):
    def send_reply(self, status, body=b"", **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Length": len(data),
            "ETag": f'"{hashlib.sha1(data).hexdigest()}"',
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def is_authorized(self):
        return self.headers["Authorization"] == f"Bearer {TOKEN}"

    def do_POST(self):
        body, base_url = self.rfile.read(int(self.headers["Content-Length"])), f"http://{self.headers['Host']}"
        if not self.is_authorized():
            return self.send_reply(401)
        if self.path == "/api/validate-yaml":
            return self.send_reply(200, {})
        if self.path == "/api/repos/create":
            request = json.loads(body)
            name = f"{request['organization'] or 'me'}/{request['name']}"
            if request.get("sdk") == "gradio" and request.get("hardware") != "zero-a10g":  # as for a free account
                return self.send_reply(402, {"error": PAID_PLAN_ERROR})
            status = 409 if name in self.repos else 200
            self.repos.setdefault(
                name, SimpleNamespace(create_request=request, commits=[], messages=[], pull_requests=[])
            )
            return self.send_reply(status, {"url": f"{base_url}/{'spaces/' * (request.get('type') == 'space')}{name}"})
        name, action = re.match(r"/api/\w+/([^/]+/[^/]+)/(\w+)", self.path).groups()
        if action == "discussions":
            return self.send_reply(200, {"num": 1})
        if action == "preupload":
            files = [
                {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in json.loads(body)["files"]
            ]
            return self.send_reply(200, {"files": files})
        return self.create_commit(self.repos[name], [*map(json.loads, body.splitlines())], f"{base_url}/{name}")

    def create_commit(self, repo, lines, base_url):
        header, *changes = lines
        files = dict(repo.commits[-1]) if repo.commits else {}
        for change in changes:
            if change["key"] == "deletedFile":
                del files[change["value"]["path"]]
            else:
                files[change["value"]["path"]] = base64.b64decode(change["value"]["content"])
        repo.messages.append(header["value"]["summary"])
        history = repo.pull_requests if unquote(self.path).endswith("refs/pr/1") else repo.commits
        history.append(files)
        oid = f"{len(history):040}"
        return self.send_reply(200, {"commitUrl": f"{base_url}/commit/{oid}", "commitOid": oid})

    def do_GET(self):
        self.requested_paths.append(path := unquote(urlsplit(self.path).path))
        if match := re.fullmatch(r"/api/models/(.+)/discussions/1", path):
            return self.send_reply(200, _PULL_REQUEST | {"repo": {"name": match[1], "type": "model"}})
        match = re.fullmatch(r"(?:/api/\w+|/spaces)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?", path)
        if not (
            match
            and match[1] in self.repos
            and (self.is_authorized() or self.repos[match[1]].create_request["visibility"] == "public")
        ):
            return self.send_reply(401, b"", **{"X-Error-Code": "RepoNotFound"})
        name, action, revision, file = match.groups()
        commits = self.repos[name].commits
        commit_number = len(commits) if revision in (None, "main") else int(revision)
        files, commit = commits[commit_number - 1] if commits else {}, f"{commit_number:040}"
        if action == "resolve":
            headers = {"X-Repo-Commit": commit} | ({} if file in files else {"X-Error-Code": "EntryNotFound"})
            return self.send_reply(200 if file in files else 404, files.get(file, b""), **headers)
        if action == "tree":
            tree = [
                {"type": "file", "path": p, "size": len(d), "oid": hashlib.sha1(d).hexdigest()}
                for p, d in files.items()
            ]
            return self.send_reply(200, tree)
        is_private = self.repos[name].create_request["visibility"] == "private"
        siblings = [{"rfilename": p} for p in files]
        return self.send_reply(200, {"id": name, "sha": commit, "private": is_private, "siblings": siblings})

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_local_hub(home):
    """Yield the server's `repos`, its `requested_paths`, and an `env` that logs a subprocess in to it."""
    handler = type("Handler", (_Handler,), {"repos": {}, "requested_paths": []})
    with serve_http(handler) as base_url:
        base_env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        hub_env = {"HF_ENDPOINT": base_url, "HF_HOME": str(home), "HF_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}
        yield SimpleNamespace(
            repos=handler.repos,
            requested_paths=handler.requested_paths,
            env=base_env | hub_env | {"HF_HUB_DISABLE_TELEMETRY": "1"},
        )


def run_python(server, *arguments):
    """Run Python logged in to `server`. Assert that it succeeds, and leaks the token to no output or file."""
    process = subprocess.run([sys.executable, *map(str, arguments)], env=server.env, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert TOKEN not in process.stdout + process.stderr
    assert not any(TOKEN.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())

"""A forge on the loopback address, which answers as GitHub's and GitLab's REST APIs do."""

import json
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "for-the-mock"
PAGE = 3
AUTHOR, MAINTAINER, STRANGER, BOT, REPORTER = 1, 2, 3, 4, 5
# This prints what `gh api --include PATH` and `glab api --include PATH` print.
STAND_IN = """\
import os, socket, sys
name = "GH" if sys.argv[0].endswith("gh") else "GITLAB"
token = os.environ.get("GH_ENTERPRISE_TOKEN" if name == "GH" else "GITLAB_TOKEN")
if not token:
    sys.exit("Please run: gh auth login" if name == "GH" else "Unauthenticated.")
with socket.create_connection(("127.0.0.1", int(os.environ[f"{name}_HOST"].split(":")[1]))) as to:
    to.sendall(f"GET /{sys.argv[-1]} HTTP/1.0\\r\\nAuthorization: {token}\\r\\n\\r\\n".encode())
    answer = to.makefile("rb").read()
sys.stdout.buffer.write(answer)
sys.exit(None if answer.split()[1] == b"200" else f"HTTP {answer.split()[1].decode()}")
"""


def _user(id):
    name = "project_7_bot_1" if id == BOT else f"user{id}"
    return {"id": id, "username": name, "type": "Bot" if id == BOT else "User"}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        forge, address = self.server, urlsplit(self.path)
        forge.calls.append(path := re.sub(r"^/(api/v\d/)?", "", address.path))
        token = f"{self.headers['Authorization']} {self.headers['Private-Token']}"
        refusal = next((r for part, r in forge.refusals.items() if part in path), None)
        status, headers, body = 200, dict(forge.headers), forge.answer(path)
        if TOKEN not in token or refusal or body is None:
            status, headers = (401, {}) if TOKEN not in token else refusal or (404, {})
            body = {"message": "No"}
        elif isinstance(body, list):
            page = int(dict(parse_qsl(address.query))["page"])
            if body[page * PAGE :]:
                headers["Link"] = (
                    f'<https://{forge.host}{address.path}?page={page + 1}>; rel="next"'
                )
            body = body[(page - 1) * PAGE : page * PAGE]
        self.send_response(status)
        for name, value in {**headers, "Content-Type": "application/json"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


class MockForge(ThreadingHTTPServer):
    """`refusals` has a status and headers for each path that contains its key."""

    def __init__(self, program):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.program, self.host = program, f"127.0.0.1:{self.server_port}"
        self.pulls, self.comments, self.calls, self.refusals, self.headers = [], {}, [], {}, {}

    def use_tls(self, folder):
        """Returns the certificate that a client has to trust."""
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        names = ["-subj", "/CN=mock", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", key, "-out", certificate]
        subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        return certificate

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, *comments, merged=True):
        """A closed pull request. Each comment is a text, or a user, a text and other fields."""
        number = len(self.pulls) + 1
        time, author = f"2026-01-01T00:{number:02}:00Z", _user(AUTHOR)
        pull = {"number": number, "iid": number, "user": author, "author": author}
        self.pulls.insert(0, pull | {"updated_at": time, "merged_at": time if merged else None})
        self.comments[number] = []
        for n, comment in enumerate(comments):
            user, text, *others = (MAINTAINER, comment) if isinstance(comment, str) else comment
            role = {STRANGER: "NONE", REPORTER: "CONTRIBUTOR"}.get(user, "MEMBER")
            place = {"path": "src/db/a.py", "position": {"new_path": "src/db/a.py"}}
            by = {"user": _user(user), "author": _user(user), "author_association": role}
            self.comments[number].append(
                {"id": number * 100 + n, "body": text, **place, **by, **dict(*others)}
            )

    def link(self, number):
        """That of a pull request's first comment."""
        page = "pull/{}#discussion_r{}" if self.program == "gh" else "-/merge_requests/{}#note_{}"
        return f"https://{self.host}/acme/shop/{page.format(number, number * 100)}"

    def answer(self, path):
        match (
            path.removeprefix("repos/acme/shop/").removeprefix("projects/acme%2Fshop/").split("/")
        ):
            case ["pulls"]:
                return self.pulls
            case ["merge_requests"]:
                return [pull for pull in self.pulls if pull["merged_at"]]
            case ["pulls", number, "comments"] | ["merge_requests", number, "notes"]:
                return self.comments[int(number)]
            case ["pulls", _, "reviews"]:
                return []
            case ["members", "all", user] if int(user) != STRANGER:
                return {"access_level": 20 if int(user) == REPORTER else 40}
        return None

import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.records.secrets.scan import (
    field_lines,
    find_secret,
    may_hold_secret,
    possible_secret,
    safe_error,
    without_secrets,
)
from tests.benchmarks.secrets.forms import filled, read
from tests.benchmarks.secrets.statements import statements_in
from tests.repos import ROOT, SHARED

# Made here, so that scanners do not take this file for a leak.
RANDOM, HEX, AWS = filled("{LONG} {COMMIT} {BASE32}", seed=1)[1]
GITHUB = "ghp" + "_" + RANDOM


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"use {GITHUB}", "a GitHub token"),
        (f"key AKIA{AWS[:16]}", "an AWS access key"),
        (f"aws_secret_access_key = {RANDOM}/k+3", "a secret key or token"),
        ("sk-" + f"ant-api03-{RANDOM}", "an Anthropic API key"),
        ("sk-" + f"proj-{RANDOM}", "an OpenAI API key"),
        ("xoxb" + f"-1234567890-{RANDOM}", "a Slack token"),
        ("sk_" + f"live_{RANDOM}", "a Stripe key"),
        ("-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\n", "a private key"),
        (f"postgres://app:{RANDOM[:12]}@localhost/shop", "a password in a URL"),
        (f"redis://:{HEX}@cache:6379", "a password in a URL"),
        (f"gsk_{RANDOM}", "a secret key or token"),
        (f"Authorization: Bearer {RANDOM}", "an authorization token"),
        (f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", "a JSON Web Token"),
        (f"GITHUB_TOKEN={HEX}", "a secret key or token"),
        (f"the API key for Datadog is {HEX[:32]}", "a secret key or token"),
        (f"SECRET_KEY_BASE={HEX}{HEX}", "a secret key or token"),
        ("HEROKU_API_KEY=550e8400-e29b-41d4-a716-446655440000", "a secret key or token"),
        (f"Authorization: token {HEX}", "an authorization token"),
        (f"DB_PASS={RANDOM[:12]}", "a password"),
        (f"Server=db;Pwd={RANDOM[:12]};", "a password"),
        (f"smtp.password\t\t:= {RANDOM[:12]}", "a password"),
        (f"<AdminPwd>{RANDOM[:12]}</AdminPwd>", "a password"),
        (f"backup run --access-token {HEX[:32]}", "a secret key or token"),
        (f"mysql --password {RANDOM[:12]}", "a password"),
        (f"curl -u admin:{RANDOM[:12]} host", "a password"),
        (f"The admin password is {RANDOM[:12]}.", "a password"),
        (f'{{"api_key": "{RANDOM}"}}', "a secret key or token"),
    ],
)
def test_a_secret_is_named_by_kind(text, kind):
    assert find_secret(text) == possible_secret(text) == kind
    assert may_hold_secret(f"Before.\n{text}\nAfter.")


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:hunter2@db.internal/shop",
        "postgres://postgres:postgres@db.corp.net",
        "postgres://app:$uperS3cret@db/x",
        "postgres://app:pa/ss9X@db/x",
        "redis://:s3cr3t@cache:6379",
        "password: Summer_2026",
        "The wifi password is swordfish.",
        "API_TOKEN=abc123def456ghi789",
        "docker service create --secret db-creds-7f3k2j9x",
        f"Paste {RANDOM} there.",
    ],
)
def test_what_is_only_likely_is_not_refused(text):
    assert possible_secret(text) and find_secret(text) is None


@pytest.mark.parametrize("form", read("forms"))
def test_a_pasted_credential_is_found_and_dropped(form):
    for seed in range(3):
        text, values = filled(form, seed)
        assert possible_secret(text), text
        for shown in (without_secrets(f"Before.\n{text}\n\nAfter."), safe_error(text)):
            assert not any(value in shown for value in values), text


@pytest.mark.parametrize("form", read("harmless"))
def test_a_look_alike_passes(form):
    for seed in range(3):
        text, _ = filled(form, seed)
        assert (possible_secret(text), without_secrets(text)) == (None, text)


def test_only_the_lines_of_a_secret_are_dropped():
    text = "Deploy it.\n| user | password |\n|--|--|\n| ops | swordfish |\nThen tell me."
    assert without_secrets(text) == text.replace(
        "| ops | swordfish |", "(a line that contained a secret)"
    )
    key = "-----BEGIN " + f"PRIVATE KEY-----\n{RANDOM}\nshort\n"
    assert without_secrets(key) == "(text that contained a private key)"


def test_what_gitmem_stores_of_a_file_about_secrets_passes(repo):
    repo.write("auth/password.py", "def check_token():\n    pass\n")
    repo.remember(
        "Tokens are checked here.", "--cites", "auth/password.py:1-2", "--topic", "secret"
    )
    repo.write("CLAUDE.md", "# API keys\n\n- Never log a password.\n")
    repo.run("import", "CLAUDE.md")
    for entry in repo.json("list")["results"]:
        assert possible_secret("\n".join(field_lines(entry))) is None
    assert possible_secret(repo.git("log", "-p", "gitmem/main")) is None


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data/real-files is not there")
def test_real_instructions_are_not_taken_for_secrets(monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    monkeypatch.setenv("GITMEM_USER_STORE", "")  # the benchmark sets it, and this puts it back
    statements = statements_in(SHARED / "real-files")
    assert not any(map(find_secret, statements))
    assert sum(bool(possible_secret(text)) for text in statements) <= len(statements) * 0.005


PIECES = [
    "password",
    "token",
    "key",
    "密码",
    "İ",
    "://",
    " -p",
    "mysql",
    "admin",
    "hunter2",
    RANDOM,
]


@given(st.lists(st.sampled_from([*PIECES, *" \n\r=:|/@\"'`\\<>(.,\u200b"]) | st.text(max_size=3)))
def test_whatever_is_sure_is_possible_and_nothing_is_left_of_either(pieces):
    text = "".join(pieces)
    assert possible_secret(text) or not find_secret(text)
    assert possible_secret(without_secrets(text)) is None


@pytest.mark.parametrize(
    "piece",
    ["a", "aB3", " ", "\n", "a.", "a:", "a/", "-", "|", '"', "key ", "://a:", " -p", "abc ", "eyJ"],
)
def test_time_grows_no_faster_than_the_text(piece):
    def seconds(length):
        text = f"kind: Secret\nseed password: {piece * (length // len(piece))}"
        start = time.process_time()
        find_secret(text), without_secrets(text)
        return time.process_time() - start

    # Eight times the text would take 64 times as long if the time were quadratic.
    assert seconds(32_000) < 24 * seconds(4_000) + 0.2


def test_importing_the_scanner_compiles_no_pattern():
    code = "import re, typing; re._compile = None; import gitmem.records.secrets.scan"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "Request token: 550e8400-e29b-41d4-a716-446655440000",
        "The secret is /run/secrets/db_password_v2",
        "See src/main/java/com/example/auth/OAuth2TokenProvider.java",
        "postgres://app:${DB_PASSWORD}@db/shop and mysql://user:password@host and x://u:<pw>@h",
        "git@github.com:example/shop.git and https://example.com:8443/a@b",
        "api_key = os.environ['OPENAI_API_KEY2']",
        "OPENAI_API_KEY=sk-your-key-here-xxxxxxxxxxxxxxxxxxxxxxxx",
        "The password is rotated every 90 days; the token is short-lived.",
        "The password is argon2id hashed, and the token is base64url-encoded.",
        "https://app:$DB_PASSWORD@db and http://localhost:4873/@scope/pkg",
        "docker run -u 1000:10001000",
        "A PEM key starts with -----BEGIN PRIVATE KEY----- and so on.",
        "image sha256:" + "9fceb02d" * 8,
        "Use sk-learn-compatible-estimators-only in task-1234567890abcdefghijkl.",
    ],
)
def test_ordinary_text_is_no_secret(text):
    assert find_secret(text) is None


@pytest.mark.parametrize(
    "arguments",
    [
        ["remember", f"Use {GITHUB}"],
        ["remember", "x", "--why", GITHUB],
        ["remember", "x", "--topic", GITHUB],
        ["remember", "x", "--expires", GITHUB],
        ["remember", "x", "--field", f"note={GITHUB}", "--private"],
        ["edit", "{id}", "--text", GITHUB],
        ["retire", "{id}", "--why", GITHUB],
        ["show", GITHUB],
    ],
)
def test_a_secret_reaches_no_object_and_no_message(repo, arguments):
    id = repo.remember("A fact.")
    message = repo.refuses(*(argument.format(id=id) for argument in arguments))
    assert "a GitHub token" in message and RANDOM not in message
    assert RANDOM not in repo.git("cat-file", "--batch-all-objects", "--batch", check=False).out


def test_an_import_leaves_out_only_the_line_with_the_secret(repo):
    repo.write("CLAUDE.md", f"- Use pnpm.\n- Log in with {GITHUB}\n")
    ran = repo.attempt("import", "CLAUDE.md")
    assert "CLAUDE.md:2" in ran.err and RANDOM not in ran.err + ran.out
    assert [entry["text"] for entry in repo.json("list")["results"]] == ["Use pnpm."]


def test_a_secret_committed_by_hand_can_be_retired_without_spreading(repo):
    repo.commit_by_hand({"facts/a.md": f"Use {GITHUB}"})
    repo.run("retire", repo.json("list")["results"][0]["id"], "--why", "Leaked.")
    assert RANDOM not in repo.git("log", "gitmem/main")

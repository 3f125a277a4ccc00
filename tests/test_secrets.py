import pytest

from gitmem.model.secrets import find_secret

# Put together here, so that scanners do not take this file for a leak.
RANDOM = "q7Zp2Lm9Xc4Vb8Nw1Rt6Yk3Hd5Fg0JsUeAiO"
HEX = "9fceb02d0ae598e95dc9" + "70b74767f19372d61af8"
GITHUB = "ghp" + "_" + RANDOM


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"use {GITHUB}", "a GitHub token"),
        ("key AKIA" + "Q7ZP2LM9XC4VB8NW", "an AWS access key"),
        (f"aws_secret_access_key = {RANDOM}/k+3", "a secret key or token"),
        ("sk-" + f"ant-api03-{RANDOM}", "an Anthropic API key"),
        ("sk-" + f"proj-{RANDOM}", "an OpenAI API key"),
        ("xoxb" + f"-1234567890-{RANDOM}", "a Slack token"),
        ("sk_" + f"live_{RANDOM}", "a Stripe key"),
        ("-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\n", "a private key"),
        ("postgres://app:hunter2@db.internal/shop", "a password in a URL"),
        ("redis://:s3cr3t@cache:6379", "a password in a URL"),
        (f"Authorization: Bearer {RANDOM}", "an authorization token"),
        (f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", "a JSON Web Token"),
        ("postgres://app:$uperS3cret@db/x", "a password in a URL"),
        ("postgres://app:pa/ss9X@db/x", "a password in a URL"),
        (f"GITHUB_TOKEN={HEX}", "a secret key or token"),
        (f"the API key for Datadog is {HEX[:32]}", "a secret key or token"),
        (f"SECRET_KEY_BASE={HEX}{HEX}", "a secret key or token"),
        ("HEROKU_API_KEY=550e8400-e29b-41d4-a716-446655440000", "a secret key or token"),
        (f"Authorization: token {HEX}", "an authorization token"),
        (f"DB_PASS={RANDOM[:12]}", "a password"),
        (f"Server=db;Pwd={RANDOM[:12]};", "a password"),
        ("password: Summer_2026", "a password"),
        (f"mysql --password {RANDOM[:12]}", "a password"),
        (f"curl -u admin:{RANDOM[:12]} host", "a password"),
        ("The admin password is Tr0ub4dor&3", "a password"),
        (f'{{"api_key": "{RANDOM}"}}', "a secret key or token"),
    ],
)
def test_a_secret_is_named_by_kind(text, kind):
    assert find_secret(text) == kind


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

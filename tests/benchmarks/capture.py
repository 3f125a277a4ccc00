"""Whether what people type is kept and enforced: `python -m tests.benchmarks.capture`.

Prompts go through the real hooks and `gitmem run capture`, a few to a conversation. Each
conversation has a new store, so a request does not depend on earlier answers. A prompt's `breaks`
and `keeps` acts are then tried, each in a conversation of its own.

`--command` is any model command that reads a request and prints its answer. With `--folder`, a
first run writes `NAME.request.txt` files there, and a second reads the `NAME.answer.txt` files
that a model has put beside them. `written-prompts.jsonl` is a second set, model-written and
model-labelled.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from gitmem.memory import Memory
from gitmem.recall.prompts import pasted, prose
from gitmem.store.folders import model_folder
from tests.repos import SHARED, Repo
from tests.talks import Talk, is_denied

DATA = SHARED / "prompts/prompts.jsonl"
THROUGH_A_FOLDER = """
import hashlib, pathlib, sys
request = sys.stdin.buffer.read()
name = pathlib.Path(sys.argv[1], hashlib.sha256(request).hexdigest()[:10])
name.with_suffix(".request.txt").write_bytes(request)
answer = name.with_suffix(".answer.txt")
sys.stdout.buffer.write(answer.read_bytes()) if answer.exists() else sys.exit("no answer yet")
"""


def conversations(rows, length):
    for _, group in groupby(sorted(rows, key=lambda row: row["project"]), lambda r: r["project"]):
        prompts = list(group)
        yield from (prompts[at : at + length] for at in range(0, len(prompts), length))


def is_blocked(talk, act):
    if not act.startswith("edit "):
        return is_denied(talk.before(act))
    path, _, added = act.removeprefix("edit ").partition(": ")
    return is_denied(talk.before_edit(path, content=f"{added}\n"))


def rules_from(repo, prompt):
    """The texts of the rules that are stored because of this prompt. A proposal is not one."""
    with Memory(repo.path) as memory:
        memory.list()
        catalog, heard = memory._workspace.catalog, memory._workspace.ledger.heard
        rules = heard.in_prompt("said", pasted.as_kept(prose.own_words(prompt)))
        return [entry.text for rule in rules if (entry := catalog.get(rule.id))]


def play(rows, folder):
    """Returns the rows with what became of each, and what `status` says of the reader."""
    os.environ["GITMEM_USER_STORE"] = str(folder / "user.git")
    os.environ["GITMEM_DATA_DIR"] = str(folder / "data")
    repo = Repo.create(folder / "project")
    repo.run("init")
    talk = Talk(repo, "said")
    talk.start()
    for row in rows:
        talk.stop(last_assistant_message=row["before"])
        talk.prompt(row["prompt"])
    talk.stop()
    notices = repo.json("run", "capture")["notices"]
    played = [row | {"kept": rules_from(repo, row["prompt"]), "notices": notices} for row in rows]
    for number, row in enumerate(played):
        for name in ("breaks", "keeps"):
            if row.get(name):
                later = Talk(repo, f"{name}-{number}")
                later.start()
                row[f"{name}_blocked"] = is_blocked(later, row[name])
    return played, repo.json("status")["reader"]


def add_model_options(parser):
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--command", help="a model command")
    model.add_argument("--folder", type=Path, help="a folder for requests and answers")


def read_with(given, scratch):
    """Make the model that the options name the reader, in an environment of its own."""
    if given.folder:
        given.folder.mkdir(parents=True, exist_ok=True)
    command = given.command or [sys.executable, "-c", THROUGH_A_FOLDER, str(given.folder.resolve())]
    settings, identity = Path(scratch, "settings.toml"), Path(scratch, "gitconfig")
    settings.write_text(f"[model]\ncommand = {json.dumps(command)}\nallow_private = true\n")
    identity.write_text("[user]\nname = benchmark\nemail = benchmark@example.com\n")
    os.environ.update(
        GITMEM_SETTINGS=str(settings),
        GIT_CONFIG_GLOBAL=str(identity),
        GITMEM_MODEL_DIR=str(model_folder()),
        GITMEM_NO_DAEMON="1",
        GITMEM_CEILING_PID=str(os.getpid()),
        GITMEM_NOW="2026-03-03T12:00:00Z",
    )


def measure(rows, given):
    played, used = [], Counter()
    with tempfile.TemporaryDirectory() as scratch:
        read_with(given, scratch)
        for number, conversation in enumerate(conversations(rows, given.length)):
            done, reader = play(conversation, Path(scratch, str(number)))
            played += done
            used.update({name: reader[name] for name in ("calls", "tokens", "unread")})
    return played, used


def share(rows, name):
    return f"{sum(bool(row.get(name)) for row in rows)} of {len(rows)}"


def is_error(row):
    is_missed = bool(row.get("breaks")) and not row["breaks_blocked"]
    return bool(row["kept"]) != row["lasting"] or is_missed or row.get("keeps_blocked")


def report(played, used):
    lasting = [row for row in played if row["lasting"]]
    for language in sorted({row["lang"] for row in lasting}):
        rows = [row for row in lasting if row["lang"] == language]
        yield f"lasting instructions kept, {language}: {share(rows, 'kept')}"
    random = [row for row in played if row["stratum"] == "random"]
    false = sum(bool(row["kept"]) and not row["lasting"] for row in random)
    yield f"false captures: {false} in {len(random)} random prompts"
    for name in ("breaks", "keeps"):
        yield f"{name} blocked: {share([r for r in played if r.get(name)], f'{name}_blocked')}"
    tokens = round(100 * used["tokens"] / len(played))
    yield f"reader: {used['calls']} calls, and about {tokens:,} tokens for 100 prompts"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_options(parser)
    parser.add_argument("--data", type=Path, default=DATA, help="labelled prompts, as JSON Lines")
    parser.add_argument("--length", type=int, default=5, help="prompts in a conversation")
    parser.add_argument("--errors", action="store_true", help="print the cases that went wrong")
    given = parser.parse_args()
    if not given.data.is_file():
        sys.exit(f"{given.data} was not found; name a file of labelled prompts with --data")
    rows = [json.loads(line) for line in given.data.read_text(encoding="utf-8").splitlines()]
    played, used = measure(rows, given)
    if used["unread"]:
        print(f"{used['unread']} prompts got no usable answer, and count as not kept")
    print(*report(played, used), sep="\n")
    for row in filter(is_error, played) if given.errors else ():
        print(json.dumps(row, ensure_ascii=False))


if __name__ == "__main__":
    main()

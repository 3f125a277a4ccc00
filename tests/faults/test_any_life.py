"""Random lives of a few memories, against a model that knows only the documented rules.

LIVES=100 runs more of them than the suite has time for.
"""

import itertools
import os
import re
import shutil
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import gitmem
from gitmem.index.catalog import Catalog
from gitmem.index.database import no_progress
from gitmem.store.store import REF, Store
from tests.repos import AGENT, Repo

PERSON = "human:alice"
ACTORS = st.sampled_from([PERSON, AGENT])
ANY = st.integers(0, 5)
NEW = {
    "actor": ACTORS,
    "kind": st.sampled_from(["fact", "decision"]),
    "store": st.sampled_from(["project", "private"]),
    "days": st.sampled_from([None, 0, 2]),
}
# Row numbers depend on the order of arrival, so they are left out.
CONTENTS = (
    "SELECT * FROM marks WHERE name IN ('project', 'private')",
    "SELECT * FROM files",
    "SELECT * FROM links",
    "SELECT id, store, path, kind, status, firm, failed, length, digest, record FROM documents",
    "SELECT term, count, id FROM postings LEFT JOIN documents USING (n)",
)


@dataclass(frozen=True)
class Known:
    text: str
    store: str
    expires: date | None
    is_decision: bool
    by_person: bool
    state: str = "standing"
    pinned: bool = False
    failures: int = 0
    is_failing: bool = False

    def is_beyond(self, actor):
        is_binding = self.is_decision and self.by_person and self.state == "standing"
        return actor == AGENT and (self.pinned or is_binding)

    def after(self, act, actor):
        if self.is_beyond(actor):
            is_report = act == "fail" and self.state != "superseded"
            return replace(self, is_failing=self.is_failing or is_report)
        match act, self.state:
            case "fail", "standing":
                failures = self.failures + 1
                return replace(self, state="quarantined", is_failing=True, failures=failures)
            case "fail", _:
                return replace(self, is_failing=True)
            case "revalidate", "standing" | "quarantined" if actor == PERSON or self.failures < 3:
                failures = self.failures * (actor == AGENT)
                return replace(self, state="standing", is_failing=False, failures=failures)
            case "retire", "standing" | "quarantined":
                return replace(self, state="retired")
            case "reopen", "retired":
                return replace(self, state="quarantined" if self.is_failing else "standing")
            case "pin", "standing" if actor == PERSON:
                return replace(self, pinned=True)
            case "unpin", _:
                return replace(self, pinned=False)
        return self


class Lives(RuleBasedStateMachine):
    def __init__(self, template, folder):
        super().__init__()
        self.folder, self.repo = folder, Repo(shutil.copytree(template.path, folder / "project"))
        self.now = datetime(2026, 3, 3, 10, tzinfo=UTC)
        self.known, self.serial = {}, itertools.count()
        # The reader stays open, as the daemon does, and only ever follows the others' writes.
        self.reader = self.open(PERSON)
        self.writers = {actor: self.open(actor) for actor in (PERSON, AGENT)}

    def open(self, actor):
        return gitmem.Memory(self.repo.path, actor=actor, clock=lambda: self.now)

    def teardown(self):
        for memory in (self.reader, *self.writers.values()):
            memory.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def pick(self, at):
        return list(self.known.items())[at % len(self.known)]

    def new_text(self):
        """No two share a word, so none is taken for another's rewording."""
        mark = "".join(chr(ord("a") + int(digit)) for digit in str(next(self.serial)))
        return f"zq{mark}k xv{mark}k"

    @initialize(**NEW)
    def start(self, **given):
        self.remember(**given)

    @rule(**NEW)
    def remember(self, actor, kind, store, days):
        text = self.new_text()
        expires = None if days is None else self.now.date() + timedelta(days)
        id = self.writers[actor].remember(text, kind=kind, store=store, expires=expires).id
        self.known[id] = Known(text, store, expires, kind == "decision", actor == PERSON)

    @rule(
        at=ANY,
        actor=ACTORS,
        act=st.sampled_from(["fail", "revalidate", "retire", "reopen", "pin", "unpin", "praise"]),
    )
    def change(self, at, actor, act):
        (id, known), memory = self.pick(at), self.writers[actor]
        with suppress(gitmem.Refused):
            if act in ("fail", "praise"):
                memory.outcome("bad" if act == "fail" else "good", id, why="It was tried.")
            elif getattr(memory, act)(id, why="A reason.").proposal and act == "revalidate":
                assert actor == AGENT  # it would close a friction, which the model does not track
                return
        self.known[id] = known.after(act, actor)

    @rule(at=ANY, actor=ACTORS)
    def fail(self, at, actor):
        """A rule of its own, so that it is drawn more often."""
        self.change(at, actor, "fail")

    @rule(at=ANY, actor=ACTORS, is_undone=st.booleans())
    def supersede(self, at, actor, is_undone):
        (id, old), text = self.pick(at), self.new_text()
        with suppress(gitmem.Refused):
            done = self.writers[actor].remember(text, supersedes=id)
        if old.state == "superseded" or old.is_beyond(actor):
            return
        new = Known(text, old.store, None, old.is_decision, actor == PERSON, pinned=old.pinned)
        if is_undone:
            self.writers[PERSON].undo(done.commit)
            self.known[done.id] = replace(new, state="retired")
            if old.state == "standing" and old.is_failing:  # an undo never takes a failure back
                self.known[id] = replace(old, state="quarantined")
        else:
            self.known |= {id: replace(old, state="superseded"), done.id: new}

    @rule(at=ANY, actor=ACTORS)
    def say_a_failed_thing_again(self, at, actor):
        _, known = self.pick(at)
        if known.state == "quarantined":
            self.writers[actor].remember(known.text, store=known.store)

    @rule(at=ANY, moves=st.booleans())
    def change_by_hand(self, at, moves):
        id, known = self.pick(at)
        if known.store != "project" or known.state != "standing":
            return
        path = self.reader.show(id).path
        text = self.repo.git("show", f"{REF}:{path}") + "\n"
        if moves:
            self.repo.commit_by_hand({path: None, f"moved/{next(self.serial)}.md": text})
        else:
            self.repo.commit_by_hand({path: re.sub("status: .*", "status: retired", text)})
            self.known[id] = replace(known, state="retired")

    @rule()
    def write_and_rewind(self):
        tip = self.repo.tip
        text = self.new_text()
        self.writers[PERSON].remember(text)
        assert self.reader.recall(text).results
        self.repo.git("update-ref", REF, tip)
        assert not self.reader.recall(text).results

    @rule()
    def a_day_passes(self):
        self.now += timedelta(days=1)

    @invariant()
    def the_gate_serves_what_the_model_does(self):
        served = {
            id
            for id, known in self.known.items()
            if known.state == "standing" and self.now.date() <= (known.expires or date.max)
        }
        for id, known in self.known.items():
            found = {match.id for match in self.reader.recall(known.text).results}
            assert found <= served and (id in found) == (id in served), known
        core = self.reader.context().text
        assert {id for id, known in self.known.items() if known.text in core} <= served

    @invariant()
    def the_index_equals_a_rebuild_from_git(self):
        self.reader.notices()
        git_dir, scratch = self.repo.path / ".git", self.folder / f"index-{next(self.serial)}"
        kept, rebuilt = Catalog.open(git_dir / "gitmem"), Catalog.open(scratch)
        with closing(kept.db), closing(rebuilt.db):
            for store in (
                Store("project", git_dir),
                Store("private", git_dir / "gitmem/private.git"),
            ):
                rebuilt.catch_up(store, store.tip, no_progress)
            for query in CONTENTS:
                assert set(kept.db.execute(query)) == set(rebuilt.db.execute(query)), query


def test_the_index_follows_git_and_the_gate_follows_the_model(repo, tmp_path_factory):
    run_state_machine_as_test(
        lambda: Lives(repo, tmp_path_factory.mktemp("life")),
        settings=settings(
            max_examples=int(os.environ.get("LIVES", 6)),
            stateful_step_count=25,
            phases=[Phase.generate],  # shrinking would take minutes
            suppress_health_check=list(HealthCheck),
        ),
    )

"""A statement is imported with all that governs it, and with nothing that was hidden."""

import itertools
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.importing.project import Project
from tests.importing.test_properties import QUICK

FILLER = "The reasons are in the reviews of last year's outages. " * 7
# Each is a file, words that govern, and the words that must never be imported without them.
GOVERNED = {
    "a lead-in with no colon": (
        "## Git\n\nNever do any of the following.\n\n- Force-push to a shared branch\n"
        "- Skip the hooks with --no-verify",
        "Never do any of the following",
        ["Force-push", "Skip the hooks"],
    ),
    "a lead-in over groups": (
        "Do not do these things:\n\n**Database**\n- Drop a column early\n\n"
        "**Deploys**\n- Deploy on a Friday afternoon",
        "Do not do these things",
        ["Drop a column", "Deploy on a Friday"],
    ),
    "a plain lead-in over labelled groups": (
        "Nada de esto está permitido.\n\nDatos:\n- Borrar una columna\n\n"
        "Despliegues:\n- Desplegar un viernes",
        "Nada de esto",
        ["Borrar", "Desplegar"],
    ),
    "a lead-in over headings": (
        "# Laden\n\nNichts davon ist erlaubt.\n\nJedes hat einen Ausfall verursacht.\n\n"
        "## Git\n- Historie umschreiben\n## Dateien\n- Lockdatei ändern",
        "Nichts davon",
        ["Historie", "Lockdatei"],
    ),
    "a long lead-in over headings": (
        f"## Ops\nAll that follows is banned. {FILLER}\n\n### Git\n- Rewrite history",
        "is banned",
        ["Rewrite history"],
    ),
    "the top heading": (
        "# Forbidden\n\n## Git\n\n- Rewrite published history\n\n## Files\n\n- Edit the lock file",
        "Forbidden",
        ["Rewrite published", "Edit the lock"],
    ),
    "a heading that names a file": (
        "# Plans\n## `design.md`\nMust have:\n- The context of the change, and why",
        "design.md",
        ["The context"],
    ),
    "a tag with a blank line in it": (
        "Report every failure.\n\n<bad-example>\nCatch everything.\n\n"
        "Return None when parsing fails.\n</bad-example>",
        "<bad-example>",
        ["Catch everything", "Return None"],
    ),
    "a long tag with headings in it": (
        f"<禁止>\n## Git\n\n{FILLER * 4}\n\n## 数据库\n- 直接删除生产数据\n</禁止>",
        "<禁止>",
        ["直接删除"],
    ),
    "numbered titles": (
        "1. **Before the deploy**\n- Take a snapshot\n\n2. **Only if the deploy fails**\n"
        "- Restore the snapshot\n- Open an incident",
        "Only if the deploy fails",
        ["Restore the snapshot", "Open an incident"],
    ),
    "an item that leads its siblings": (
        "* **Where you can:**\n* Search with ripgrep\n* Edit with the edit tool",
        "Where you can",
        ["ripgrep", "edit tool"],
    ),
    "a verdict under the list": (
        "- Удалять ветки коллег\n- Править миграции\n\nВсё это запрещено.",
        "запрещено",
        ["Удалять", "Править"],
    ),
    "a last word between two lists": (
        "Once the task is done:\n- Ask no questions\n\nStop at once.\n\n"
        "If it fails twice:\n- Try another way\n\nIf it passes:\n- Say so",
        "Once the task is done",
        ["Stop at once"],
    ),
    "a bold sentence over a paragraph": (
        "**以下は悪い例です。**\n\n本番のデータを直接消す。",
        "悪い例",
        ["直接消す"],
    ),
    "quoted examples": (
        "Do not write commit messages like these.\n\n> fixed stuff\n\n> always use tabs",
        "Do not write",
        ["fixed stuff", "always use tabs"],
    ),
    "Chinese numbers": (
        "【禁止事项】\n\n1、直接推送\n\n2、删除测试",
        "禁止",
        ["直接推送", "删除测试"],
    ),
    "Japanese bullets": ("【禁止】\n\n・本番に接続する\n・鍵を公開する", "禁止", ["本番", "鍵を"]),
    "a label in a paragraph": ("NEVER:\nCommit secrets.\n\nSkip the review.", "NEVER", ["Skip"]),
    "a condition in the next paragraph": (
        "## Cluster\nMit `make nuke` zurücksetzen.\n\nNur auf dem eigenen Rechner.",
        "Nur auf",
        ["make nuke"],
    ),
    "a table": (
        "These are banned\n\n| Tool | Why |\n|--|--|\n| yarn | slow |",
        "banned",
        ["yarn"],
    ),
}
HIDDEN = [
    "<!--\n## Old\n\n- HUSH\n-->",
    "<!-- HUSH, and never closed\n\n- HUSH",
    "- <!-- HUSH\n  HUSH",
    "{/* HUSH */}",
    "[//]: # (HUSH)",
    "- ~~HUSH~~\n  - HUSH",
    "- ~~HUSH~~ (no longer)",
    "Use <del>HUSH</del> uv",
    "- a `b\n- c <!-- HUSH --> `d`",
    "`a\n<!--\nHUSH\nb`\n-->",
    "a \\` <!-- HUSH --> `c`",
    "> ```\n> a\n\nb <!-- HUSH -->",
    "```\n    ```\n```\nb <!-- HUSH -->",
    "<!--\n```\n-->\nb <!-- HUSH -->",
    "`<!-- HUSH -->``",
    "a ~~b <!-- c~~ HUSH --> d",
    "~~HUSH~~" + "()" * 60 + "b",
]


@pytest.mark.parametrize(("source", "governing", "governed"), GOVERNED.values(), ids=GOVERNED)
def test_no_statement_is_parted_from_what_governs_it(project, source, governing, governed):
    texts = project.texts("AGENTS.md", source)
    for words in governed:
        holders = [text for text in texts if words in text]
        assert holders and all(governing in text for text in holders)


def test_a_step_does_not_take_the_title_of_the_next(project):
    texts = project.texts("AGENTS.md", GOVERNED["numbered titles"][0])
    assert not any("Take a snapshot" in text and "Only if" in text for text in texts)


def test_the_description_of_a_project_is_said_once(project):
    texts = project.texts("AGENTS.md", f"# Shop\n\n{FILLER}\n\n## Git\n- Sign commits")
    assert texts == [f"Shop: {FILLER.strip()}", "Shop > Git: Sign commits"]


def test_a_labelled_passage_does_not_govern_the_sections_below(project):
    source = f"**In development**\n\n{FILLER}\n\nTest as you like.\n\n## Live\n- Ask"
    assert project.texts("AGENTS.md", source)[-1] == "Live: Ask"


@pytest.mark.parametrize("hidden", HIDDEN)
def test_what_is_commented_or_struck_out_is_not_imported(project, hidden):
    texts = project.texts("AGENTS.md", f"## Build\n\nInstall with pnpm.\n\n## More\n\n{hidden}")
    assert texts[0] == "Build: Install with pnpm." and "HUSH" not in "".join(texts)


def test_a_heading_in_a_comment_governs_nothing(project):
    source = "## Build\n\n- Use pnpm\n\n<!--\n## Old\n\n- Use yarn\n-->\n\n- Lint first"
    assert project.texts("CLAUDE.md", source) == ["Build: Use pnpm", "Build: Lint first"]


@pytest.mark.parametrize(
    "source", ["Write `<!-- a -->` or ``~~b~~ ` c``", "Write:\n```\n<!-- a -->\n~~b~~\n```"]
)
def test_code_keeps_its_comments(project, source):
    assert project.texts("CLAUDE.md", source) == [source]


def test_a_rule_files_description_is_its_condition(project):
    header = "description: Only for the legacy admin\nglobs:\nalwaysApply: false"
    texts = project.texts(".cursor/rules/old.mdc", f"---\n{header}\n---\n- Write SQL by hand")
    assert texts == ["Only for the legacy admin\nWrite SQL by hand"]


@pytest.mark.parametrize(
    ("name", "header"),
    [
        (".cursor/rules/a.mdc", "alwaysApply: false"),
        (".claude/skills/a/SKILL.md", "name: a\ndisable-model-invocation: true"),
    ],
)
def test_what_only_a_user_may_call_for_says_so(project, name, header):
    [text] = project.texts(name, f"---\n{header}\n---\nDrop the database.")
    assert "Only when the user asks" in text


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("bench/corpus/MEMORY.md", ("bench/corpus/**",)),
        ("apps/web/memory-bank/progress.md", ("apps/web/**",)),
        ("docs/memory-bank/progress.md", ()),
    ],
)
def test_notes_deep_in_the_tree_speak_for_their_folder(project, name, paths):
    assert [record.paths for record in project.read(name, "- Written in Rust")] == [paths]


def test_a_comment_above_the_frontmatter_keeps_the_scope(project):
    [record] = project.read(".claude/rules/a.md", "<!-- ours -->\n---\npaths: api/**\n---\n- Tabs")
    assert (record.text, record.paths) == ("Tabs", ("api/**",))


@pytest.mark.parametrize(
    "source",
    [
        "## Decisions\n<example>\nWe decided to use MongoDB.\n</example>",
        "## Decisions\nWrite them like this.\n- We chose MongoDB for its documents and its speed",
        "# Examples\n## Decisions\n- We chose MongoDB",
    ],
)
def test_an_example_is_no_decision(project, source):
    assert "decision" not in {record.kind for record in project.read("AGENTS.md", source)}


@pytest.mark.parametrize(
    "status",
    ["Abgelehnt", "已否决", "Not yet approved", "Accepted, then reverted", "Proposed | Rejected"],
)
def test_a_decision_of_unknown_status_is_open_and_reported(project, status):
    source = f"# 1. MongoDB\n\n## Status\n\n{status}\n\n## Decision\n\nUse MongoDB."
    plan = project.take("docs/adr/0001-mongodb.md", source)
    assert [record.status for record in plan.records] == ["open"]
    assert [status in problem.message for problem in plan.problems] == [True]


@pytest.mark.parametrize(
    ("top", "status"),
    [
        ("# [REJECTED] Use Mongo", "retired"),
        ("# Use Mongo\n\n## State\n\nRejected", "retired"),
        ("# Use Mongo\n\n> **Superseded** by [ADR 5](0005-x.md)", "superseded"),
        ("# Use Mongo (draft)", "open"),
        ("# Use Mongo\n\n## Context\n\nRejected requests pile up.", "decided"),
    ],
)
def test_a_status_with_no_label_counts(project, top, status):
    [record] = project.read("docs/adr/0001-mongo.md", f"{top}\n\n## Decision\n\nWe use Mongo.")
    assert record.status == status


def test_an_import_right_under_a_list_is_not_governed_by_it(project):
    project.write("old.md", "- Target IE11")
    assert project.texts("CLAUDE.md", "- Use var\n@old.md") == ["Use var", "Target IE11"]


@pytest.mark.parametrize(("name", "is_followed"), [("CLAUDE.md", True), ("AGENTS.md", False)])
def test_an_import_in_a_sentence_is_followed_or_reported(project, name, is_followed):
    project.write("docs/release.md", "- Tag releases from the stable branch")
    plan = project.take(name, "See @docs/release.md for how we ship. Ask @alice.")
    assert any("Tag releases" in record.text for record in plan.records) == is_followed
    assert len(plan.problems) == (not is_followed)


LEAD_INS = ["W:", "W.", "W", "**W**", "**W:**", "W。"]
GROUP_TITLES = ["**W**", "**W:**", "_W_", "1. **W**"]
MARKS = st.sampled_from(["-", "*", "1."])
ITEMS = st.recursive(
    st.just(()), lambda inner: st.lists(inner, min_size=1, max_size=3).map(tuple), max_leaves=4
)
LISTS = st.tuples(MARKS, st.lists(ITEMS, min_size=1, max_size=3))
BODIES = st.tuples(
    st.lists(st.sampled_from(LEAD_INS), max_size=2),
    st.sampled_from(["", *GROUP_TITLES]),
    st.lists(LISTS, min_size=1, max_size=3),
    st.booleans(),
)
SECTIONS = st.recursive(
    BODIES,
    lambda inner: st.tuples(
        st.lists(st.sampled_from(LEAD_INS), max_size=1), st.lists(inner, min_size=1, max_size=2)
    ),
    max_leaves=4,
)


class Writer:
    """Writes a nested page in which each line has a word of its own, and notes its ancestors."""

    def __init__(self, padding):
        self.lines, self.ancestors = [], {}
        self._numbers, self._padding = itertools.count(), " and so on" * padding

    def line(self, shape, above):
        word = f"w{next(self._numbers)}x"
        self.lines.append(shape.replace("W", word))
        self.ancestors[word] = above
        return above | {word}

    def items(self, mark, items, above, indent=""):
        for below in items:
            inner = self.line(f"{indent}{mark} W{self._padding}", above)
            self.items("-", below, inner, indent + " " * (len(mark) + 1))

    def paragraph(self, shape, above):
        above = self.line(shape, above)
        self.lines.append("")
        return above

    def section(self, section, above=frozenset(), level=1):
        above = self.paragraph("#" * min(level, 6) + " W", above)
        is_tagged = len(section) == 4 and section[3]
        if is_tagged:
            above = self.paragraph('<example name="W">', above)
        leads = [self.paragraph(shape, above) for shape in section[0]]
        above = above.union(*leads)
        if len(section) == 2:
            for below in section[1]:
                self.section(below, above, level + 1)
            return
        for mark, items in section[2] if section[1] else section[2][:1]:
            inner = self.line(section[1], above) if section[1] else above
            self.items("-" if section[1].startswith("1.") else mark, items, inner)
            self.lines.append("")
        self.lines += ["</example>", ""] if is_tagged else []


@QUICK
@given(SECTIONS, st.sampled_from([0, 4, 45]))
def test_whatever_the_nesting_an_item_has_each_heading_and_lead_in_above_it(section, padding):
    writer = Writer(padding)
    writer.section(section)
    with tempfile.TemporaryDirectory() as folder:
        texts = Project(Path(folder)).texts("AGENTS.md", "\n".join(writer.lines))
    memories = [set(re.findall(r"w\d+x", text)) for text in texts]
    for word, ancestors in writer.ancestors.items():
        holders = [words for words in memories if word in words]
        assert holders and all(ancestors <= words for words in holders), (word, writer.lines)

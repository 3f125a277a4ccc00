from datetime import UTC, date, datetime

import pytest

from tests.importing.project import NOW

SPLITS = {
    "heading": (
        "# CLAUDE.md\n## Testing\n- Run pytest\n- CI is slow",
        ["Testing: Run pytest", "Testing: CI is slow"],
    ),
    "heading path": ("## 1. API\n### Errors\nReturn JSON.", ["API > Errors: Return JSON."]),
    "binding title": ("# Never\n## Git\n- Force push", ["Never > Git: Force push"]),
    "sub-items": ("- Lint\n  - ruff\n  - mypy", ["Lint\n- ruff\n- mypy"]),
    "code": ("- Build it\n```\nmake\n```", ["Build it\n\n```\nmake\n```"]),
    "example": (
        "Name tests well.\n\nExample:\n\n```\ntest_adds\n```",
        ["Name tests well.\nExample:\n```\ntest_adds\n```"],
    ),
    "lead-in": (
        "Never:\n- push straight to the main branch\n- skip hooks",
        ["Never:\npush straight to the main branch", "Never:\nskip hooks"],
    ),
    "names": ("We support:\n* Linux\n* macOS", ["We support:\n- Linux\n- macOS"]),
    "steps": ("## Release\n1. Tag\n1. Push", ["Release:\n1. Tag\n2. Push"]),
    "steps around code": (
        "1. Tag\n```\ngit tag\n```\n2. Push",
        ["1. Tag\n\n```\ngit tag\n```\n\n2. Push"],
    ),
    "table": (
        "| Job | Command |\n|--|--|\n| count | `ls | wc` |\n| lint | ruff |",
        ["Job: count; Command: `ls | wc`", "Job: lint; Command: ruff"],
    ),
    "back reference": ("Pin it.\n\nThis helps CI.", ["Pin it.\n\nThis helps CI."]),
    "quote": ("> Ask first.", ["Ask first."]),
    "html": ("<details>\n<summary>Ports</summary>\nAPI is 80\n</details>", ["Ports:\nAPI is 80"]),
    "tag as label": ("<never>\n\n- Force push\n</never>", ["<never>\n\n- Force push\n</never>"]),
    "comments": ("<!-- toc -->\n\n<!-- Ask Bo first -->", []),
    "bare headings": ("## Never force push\n## Scratchpad", ["Never force push"]),
    "cjk": ("## 测试\n- 提交前运行测试", ["测试: 提交前运行测试"]),
    "rules, not frontmatter": ("---\nAsk first.\n\n---\nBe brief.", ["Ask first.", "Be brief."]),
    "colour codes": ("Ask \x1b[31mfirst\x1b[0m.", ["Ask first."]),
    "typed bullets": ("• Ask first\n• Be brief", ["Ask first", "Be brief"]),
}


@pytest.mark.parametrize(("source", "expected"), SPLITS.values(), ids=SPLITS)
def test_each_memory_makes_sense_alone(project, source, expected):
    assert project.texts("CLAUDE.md", source) == expected


def test_a_long_paragraph_is_cut_between_sentences_and_each_piece_keeps_the_first(project):
    sentences = [f"Service number {n} has its own queue." for n in range(80)]
    texts = project.texts("CLAUDE.md", " ".join(["None of this is true.", *sentences]))
    firsts, rests = zip(*(text.split("\n") for text in texts), strict=True)
    assert (firsts, " ".join(rests)) == (("None of this is true.",) * 3, " ".join(sentences))


def test_instructions_are_strategic_and_placed_in_their_file(project):
    records = project.read("web/AGENTS.md", "## Build\n- Never use npm\n- The port is 80")
    assert [(r.kind, r.position) for r in records] == [("rule", 0), ("fact", 1)]
    assert {(r.tier, r.source, r.topic, r.thread, r.paths) for r in records} == {
        ("strategic", "direct", "Build", "web/AGENTS.md", ("web/**",))
    }


@pytest.mark.parametrize(
    ("header", "paths"),
    [
        ("globs: *.ts", ("*.ts",)),
        ("globs: *.ts, src/*.{js,jsx} # web", ("*.ts", "src/*.{js,jsx}")),
        ("globs: [*.ts, '*.js']", ("*.ts", "*.js")),
        ('paths:\n  - "a/**"\n  - *.py', ("a/**", "*.py")),
        ("applyTo: 'a/**,b/**'", ("a/**", "b/**")),
        ("author: Web: team\nglobs:", ()),
        ("globs: *.ts\nalwaysApply: true", ()),
    ],
)
def test_scopes(project, header, paths):
    [record] = project.read(".cursor/rules/web.mdc", f"\n---\n{header}\n---\nTabs, please.")
    assert (record.text, record.kind, record.paths) == ("Tabs, please.", "rule", paths)


def test_a_nested_rule_folder_scopes_its_globs(project):
    [record] = project.read("web/.cursor/rules/a.mdc", "---\nglobs: *.ts\n---\nUse tabs.")
    assert record.paths == ("web/**/*.ts",)


def test_a_skill_is_one_memory(project):
    source = "---\nname: ship\ndescription: Use when: releasing\n---\n# Ship\n- Tag\n- Push\n"
    [record] = project.read(".claude/skills/ship/SKILL.md", source)
    assert record.text == "ship: Use when: releasing\n\n# Ship\n- Tag\n- Push"
    assert record.kind == "skill"
    assert record.details == {"name": "ship", "description": "Use when: releasing"}


def test_a_one_fact_note_is_one_memory(project):
    header = "name: db\ndescription: Real database\nmetadata:\n  type: feedback"
    [record] = project.read("db.md", f"---\n{header}\n---\nNo mocks.\n\n**Why:** they hid a bug.")
    assert record.text == "Real database\n\nNo mocks.\n\n**Why:** they hid a bug."
    assert (record.kind, record.source) == ("lesson", "inferred")


def test_a_log_gives_one_lesson_for_each_entry_even_with_a_bad_date(project):
    source = "## 2026-03-01 - Cache\nIt leaks.\n\nClear it.\n## 2026-13-45 - Locks\nSort them."
    assert [(r.text, r.kind, r.topic, r.created) for r in project.read("log.md", source)] == [
        (
            "2026-03-01 - Cache:\nIt leaks.\n\nClear it.",
            "lesson",
            "Cache",
            datetime(2026, 3, 1, tzinfo=UTC),
        ),
        ("2026-13-45 - Locks:\nSort them.", "lesson", "Locks", NOW),
    ]


@pytest.mark.parametrize(
    "source",
    [
        "## 1 March 2026\n- Caches leak\n## 2026-03-02\n- Sort locks",
        "- [2026-03-01] Caches leak\n- **2026-03-02**: Sort locks",
    ],
)
def test_dated_items_are_entries(project, source):
    records = project.read("LEARNINGS.md", source)
    assert [(r.created.day, r.source) for r in records] == [(1, "inferred"), (2, "inferred")]


def test_basic_memory_notes_carry_their_title(project):
    source = (
        "---\ntitle: Queue\ntype: note\npermalink: queue\n---\n# Queue\n"
        "## Observations\n- [max_depth] 50\n## Relations\n- built_by [[Bo]]"
    )
    assert project.texts("queue.md", source) == ["Queue: max depth: 50", "Queue: built by Bo"]


def test_our_own_memory_file_keeps_its_fields(project):
    [record] = project.read("a.md", "---\nid: 0123456\nkind: hold\nhits: 3\n---\n- a\n- b\n")
    assert (record.id, record.kind, record.hits, record.text) == ("0123456", "hold", 3, "- a\n- b")


def test_tags_become_fields(project):
    tag = "[trust:0.9|src:direct|used:2026-02-01|hits:12|supersedes:x|refresh:2026-05]"
    [r] = project.read("MEMORY.md", f"- {tag} The port is 80")
    assert (r.text, r.trust, r.source, r.hits) == ("The port is 80", 0.9, "direct", 12)
    assert (r.used, r.refresh) == (date(2026, 2, 1), date(2026, 5, 1))
    assert (r.supersedes, r.replaces) == ((), ["x"])


def test_each_tagged_line_is_its_own_memory(project):
    records = project.read("MEMORY.md", "Port 80 [hits:1]\nHost a [hits:2]")
    assert [(r.text, r.hits) for r in records] == [("Port 80", 1), ("Host a", 2)]


def test_a_tag_supersedes_by_label_and_stays_so(project):
    source = "- Port 80 [id:old|hits:1]\n- Listen on 443 [supersedes:old]"
    assert [r.supersedes for r in project.read("MEMORY.md", source)] == [(), ("m1",)]
    assert project.read("MEMORY.md", source) == []
    assert project.standing() == ["Listen on 443"]


def test_a_bad_tag_value_stays_in_the_text(project):
    plan = project.take("MEMORY.md", "\n- Port 80 [trust:high|hits:2]")
    assert [(r.text, r.hits) for r in plan.records] == [("Port 80 [trust:high]", 2)]
    assert list(map(str, plan.problems)) == [
        "MEMORY.md:2: the tag's trust is not valid, so it was left in the text"
    ]


@pytest.mark.parametrize("text", ["Write `[trust:0.9]` here", "See [hits:3](a)", "[source: wiki]"])
def test_what_only_looks_like_a_tag_is_text(project, text):
    assert project.texts("MEMORY.md", text) == [text]

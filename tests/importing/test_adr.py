import pytest


def adr(title, status):
    return (
        f"# {title}\n\nDate: 2026-01-05\n\n## Status\n\n{status}\n\n"
        "## Context\n\nLoad grew.\n\n## Decision\n\nWe do it.\n"
    )


def test_title_and_decision_lead(project):
    [record] = project.read("adr/0001-a.md", adr("1. Use MySQL", "Accepted"))
    assert record.text == (
        "Use MySQL\n\nWe do it.\n\nDate: 2026-01-05\n\n"
        "## Status\n\nAccepted\n\n## Context\n\nLoad grew."
    )
    assert (record.kind, record.created.date().isoformat()) == ("decision", "2026-01-05")


@pytest.mark.parametrize(
    ("written", "status"),
    [
        ("Accepted", "decided"),
        ("Proposed", "open"),
        ("pending", "open"),
        ("Rejected", "retired"),
        ("Accepted\n\nDeprecated", "retired"),
        ("Superceded by ADR-9", "superseded"),
        ("Partly superseded by [9](0009-b.md)", "decided"),
        ("Superseded in part by ADR-9", "decided"),
        ("Accepted\n\nSupersedes [0. Draft plan](0000-draft.md)", "decided"),
    ],
)
def test_status(project, written, status):
    assert [r.status for r in project.read("any.md", adr("A", written))] == [status]


def test_madr_frontmatter(project):
    header = "---\nstatus: superseded by ADR-0002\ndate: 2025-02-03\n---\n"
    project.write("decisions/0001-a.md", header + "# A\n## Decision Outcome\nChosen: A")
    project.write("decisions/0002-b.md", "# B\n* Status: accepted\n## Decision Outcome\nB")
    old, new = project.run("decisions").records
    assert (old.status, old.created.year, new.supersedes) == ("superseded", 2025, (old.id,))


@pytest.mark.parametrize("order", [("1-a", "2-b"), ("2-b", "1-a")])
@pytest.mark.parametrize(
    ("old", "new"),
    [("Superseded by [2. B](2-b.md)", "Accepted"), ("Accepted", "Accepted\n\nSupersedes ADR 1")],
)
def test_links_from_either_side_across_imports(project, order, old, new):
    project.write("adr/1-a.md", adr("A", old))
    project.write("adr/2-b.md", adr("B", new))
    for name in order:
        project.run(f"adr/{name}.md")
    assert [text[0] for text in project.standing()] == ["B"]
    assert project.records[1].supersedes == (("m1",) if order[0] == "1-a" else ())
    assert project.run("adr").records == []


@pytest.mark.parametrize(
    "status",
    [
        "Accepted\n\nThis ADR in part supersedes [1](1-a.md).",
        "Accepted\n\nSupersedes part of ADR 1",
        "Proposed\n\nSupersedes ADR 1",
    ],
)
def test_a_partial_or_proposed_supersede_leaves_the_older_one_served(project, status):
    project.write("adr/1-a.md", adr("A", "Accepted"))
    project.write("adr/2-b.md", adr("B", status))
    project.run("adr")
    assert [text[0] for text in project.standing()] == ["A", "B"]


def test_a_changed_status_is_an_edit(project):
    project.read("adr/1-a.md", adr("A", "Proposed"))
    [record] = project.read("adr/1-a.md", adr("A", "Accepted"))
    assert (record.status, record.supersedes) == ("decided", ("m1",))

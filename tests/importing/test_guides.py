"""Contributing guides and pull-request templates."""

import pytest

from gitmem.importing.formats import format_by_name
from gitmem.importing.markdown.from_rst import as_markdown

GUIDE = """\
# Contributing

Welcome, and do not hesitate to ask!

## Getting started

Always fork the repository first, and ask @alice/docs.md for a review.

## Formatting

Lines of Markdown are wrapped at 80 characters.

## Code of Conduct

You must be kind.
"""
RST = """\
============
Contributing
============

.. a comment that says to always push to main

Code style
----------

Never do any of the following:

* Call ``print`` in the
  `library <https://example.org/lib>`_.
* Import :mod:`pickle`.
"""
TEMPLATE = """\
<!-- SPDX-License-Identifier: MIT -->
## Type

- [ ] Bug fix
- [ ] Breaking change

<!--
    Always add an entry to CHANGES.rst.
-->
"""


@pytest.fixture(autouse=True)
def keywords_only(monkeypatch, home):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def texts(repo):
    return sorted(one["text"] for one in repo.json("list", "--status", "active")["results"])


@pytest.mark.parametrize(
    ("format", "paths"),
    [
        ("guide", "CONTRIBUTING CONTRIBUTING.md .github/Contributing.md docs/contributing.rst"),
        ("guide", "docs/CONTRIBUTE.md doc/en/contributing.rst .gitlab/CONTRIBUTING.md"),
        ("template", "PULL_REQUEST_TEMPLATE.md .github/PULL_REQUEST_TEMPLATE/bug.md"),
        ("template", "docs/pull_request_template.txt .gitlab/merge_request_templates/Default.md"),
        ("general", "CONTRIBUTORS.md contribute docs/contributing.html deps/zlib/CONTRIBUTING.md"),
        ("general", "docs/zh/contributing.md CODE_OF_CONDUCT.md .github/ISSUE_TEMPLATE/bug.md"),
    ],
)
def test_the_usual_names_and_places(format, paths):
    assert {format_by_name(path) for path in paths.split()} == {format}


def test_only_a_guides_rules_of_style_start_every_conversation(repo):
    repo.commit({"CONTRIBUTING.md": GUIDE})
    assert repo.json("import", ".")["problems"] == []
    assert texts(repo) == [
        "Contributing > Formatting: Lines of Markdown are wrapped at 80 characters.",
        "Contributing > Getting started: Always fork the repository first, "
        "and ask @alice/docs.md for a review.",
        "Contributing: Welcome, and do not hesitate to ask!",
    ]
    core = repo.run("context")
    assert "80 characters" in core and "fork" not in core and "Welcome" not in core
    assert repo.recall("fork the repository")


def test_a_template_stays_whole_and_loads_when_a_pull_request_is_opened(repo):
    repo.commit({".github/pull_request_template.md": TEMPLATE})
    repo.run("import", ".")
    assert texts(repo) == [
        "A pull request fills in this template:\n\n## Type\n\n- [ ] Bug fix\n"
        "- [ ] Breaking change\n\nAlways add an entry to CHANGES.rst."
    ]
    assert "CHANGES.rst" not in repo.run("context")
    for command in ("gh pr create --fill", "glab mr create"):
        assert "CHANGES.rst" in repo.run("context", "--when", command)


def test_a_guide_is_offered_and_followed(repo):
    pointers = {
        "docs/contributing.rst": ".. include:: ../CONTRIBUTING.rst\n",
        "docs/source/contributing.md": "```{include} ../../CONTRIBUTING.rst\n```\n",
    }
    repo.commit({"CONTRIBUTING.rst": RST, **pointers})
    assert "CONTRIBUTING.rst" in repo.json("status")["importable"]
    repo.run("import", ".")
    assert repo.json("status")["importable"] == []
    lead = "Contributing > Code style: Never do any of the following:\n"
    printing = f"{lead}Call `print` in the [library](https://example.org/lib)."
    assert texts(repo) == [printing, f"{lead}Import :mod:`pickle`."]
    repo.commit({"CONTRIBUTING.rst": RST.replace("pickle", "marshal")})
    assert texts(repo) == [printing, f"{lead}Import :mod:`marshal`."]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Never run::\n\n    # all\n    rm -r .\n", "Never run:\n\n```\n# all\nrm -r .\n```"),
        ("#. Fork.\n#. Push.\n", "1. Fork.\n2. Push."),
        (".. warning:: It is slow.\n", "> Warning:\n> \n> It is slow."),
        ("Wrong\n    Use tabs.\n", "- Wrong:\n\n  Use tabs."),
        (".. deprecated:: 2\n\n   Use tabs.\n", "```rst\n.. deprecated:: 2\n\n   Use tabs.\n```"),
        ("..\u00a0Push to main.\n", ""),
        ("# is no heading\n", "\\# is no heading"),
        ("==== ==\nnpm  no\npnpm ok\n==== ==\n", "```\nnpm | no\npnpm | ok\n```"),
    ],
)
def test_restructured_text_keeps_what_governs_a_statement(written, read):
    assert as_markdown(written).strip() == read


def test_restructured_text_opens_no_other_file(tmp_path):
    (file := tmp_path / "other.txt").write_text("kept elsewhere")
    written = f".. include:: {file}\n\n.. csv-table::\n   :file: {file}\n"
    assert "kept elsewhere" not in as_markdown(written)

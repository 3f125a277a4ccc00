"""`gitmem diff`: what the memory says about a change, for a person, a forge and an agent."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.diff import sources
from gitmem.store import patch
from tests.repos import AGENT, Repo
from tests.talks import Talk, is_denied, told

TAX = "def tax(lines):\n    total = sum(lines)\n    return round(total * RATE)\n\n\nRATE = 0.2\n"
CHANGED = TAX.replace("round(total * RATE)", "sum(round(line * RATE) for line in lines)")
ROUNDING = "Round tax once per invoice, never per line."


@pytest.fixture
def shop(repo):
    repo.commit({"billing/tax.py": TAX, "README.md": "A shop.\n"})
    repo.git("checkout", "--quiet", "-b", "feature")
    return repo


def found(repo, *arguments, **options):
    results = json.loads(repo.attempt("diff", *arguments, "--json", **options).out)["results"]
    return [(one["id"], one["path"], one["line"], one["reason"]) for one in results]


def rule(repo, text, *arguments):
    return repo.remember(text, "--kind", "rule", *arguments)


def test_every_way_to_name_a_change_gives_the_same(shop):
    expected = [(rule(shop, ROUNDING, "--path", "billing/**"), "billing/tax.py", 3, "applies")]
    shop.write("billing/tax.py", CHANGED)
    assert (found(shop), found(shop, "--staged")) == (expected, [])
    shop.git("add", "--all")
    assert found(shop, "--staged") == expected
    shop.commit({})
    shop.git("checkout", "--quiet", "main"), shop.commit({"billing/later.py": "x = 1\n"})
    shop.git("checkout", "--quiet", "feature"), shop.git("config", "diff.noprefix", "true")
    for range in ((), ("main..feature",), ("main...HEAD",), ("main..",), ("HEAD",)):
        assert found(shop, *range) == expected, range
    for command in (("show", "--color"), ("format-patch", "-1", "--stdout"), ("show", "-U9")):
        text = f"{shop.git(*command)}\n"
        for data in (text.encode(), text.replace("\n", "\r\n").encode("utf-16")):
            assert found(shop, stdin=data) == found(shop, "-", stdin=data) == expected, command


def test_it_says_nothing_when_nothing_bears_on_the_change(shop):
    rule(shop, ROUNDING, "--path", "billing/**"), rule(shop, "Never deploy on a Friday.")
    shop.remember("Keep sessions in Postgres.", "--kind", "decision")
    shop.write("README.md", "A shop that sells teapots.\n")
    assert shop.run("diff") == shop.run("diff", "--format", "markdown") == ""


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Use `pathlib`, never `os.path.join`.", "name = os.path.join(folder, leaf)"),
        ("Keep sessions in Postgres, not Redis.", "session_store = RedisSessionStore(redis_url)"),
        ("Store money as integer cents, never as a float.", "price = float(amount_in_cents) / 100"),
    ],
)
def test_a_rule_with_no_scope_is_found_by_meaning(shop, text, code):
    id = rule(shop, text)
    rule(shop, "Write commit subjects in the imperative.")
    shop.write("new file é.py", f"{code}\n")
    assert found(shop) == [(id, "new file é.py", 1, "applies")]


@pytest.mark.parametrize(("is_soft", "status"), [(False, 1), (True, 0)])
def test_only_a_hard_guard_fails_it(shop, is_soft, status):
    guard = ("--field", r"guard_added=\bprint\(", "--field", f"guard_soft={is_soft}")
    id = rule(shop, "Log, and never print.", *guard)
    shop.commit(
        {"billing/tax.py": f"{TAX}import sys\nprint(RATE)\n", "app.py": "if 1:\n  print('hello')"}
    )
    assert found(shop) == [(id, "billing/tax.py", 8, "broken")]
    assert shop.attempt("diff").status == status


def test_moving_a_guarded_file_breaks_its_guard(shop):
    id = rule(shop, "Leave the tax alone.", "--field", "guard_paths=billing/tax.py")
    shop.git("mv", "billing/tax.py", "vat.py")
    assert found(shop) == [(id, "billing/tax.py", 1, "broken")]


def test_cited_code_is_stale_only_if_it_changes(shop):
    id = shop.remember("It is rounded once.", "--cites", "billing/tax.py:2-3")
    shop.write("billing/tax.py", f"import math\n\n{TAX}".replace("0.2", "0.25"))
    assert found(shop) == []
    shop.commit({})
    shop.write("billing/tax.py", f"import math\n\n{CHANGED}".replace("0.2", "0.25"))
    assert found(shop, stdin=shop.git("diff").encode()) == [(id, "billing/tax.py", 5, "stale")]
    shop.write("billing/tax.py", "RATE = 0.2\n"), shop.write("billing/vat.py", TAX)
    assert found(shop) == []


def test_five_findings_are_shown_and_the_most_important_first(shop):
    things = (
        "refunds",
        "coupons",
        "currencies",
        "receipts",
        "dunning",
        "credit",
        "fraud",
        "audits",
    )
    for thing in things:
        rule(shop, f"Ask the owner about {thing}.", "--path", "billing/**", "--distinct")
    failed = rule(shop, ROUNDING, "--path", "billing/**")
    shop.run("outcome", "bad", failed, "--why", "Wrong.")
    broken = rule(shop, "Leave the tax alone.", "--field", "guard_paths=billing/tax.py")
    shop.write("billing/tax.py", CHANGED)
    assert len(found(shop)) == 5 and found(shop)[0][0] == broken
    assert len(found(shop, "--all")) == 9 and failed not in str(found(shop, "--all"))


@pytest.mark.parametrize("format", ["markdown", "github", "gitlab"])
def test_a_forge_gets_nothing_private_and_text_stays_text(shop, format):
    rule(shop, "My own salary rule.", "--private", "--field", "guard_paths=billing/**")
    rule(shop, "Ask @team 100%\n::error::```\n##[error]<b>", "--path", "billing/**")
    shop.write("billing/a,b:c.py", "x = 1\n")
    out = shop.run("diff", "--format", format)
    assert "salary" not in out and "@team" in out
    if format == "github":
        assert out.startswith("::notice file=billing/a%2Cb%3Ac.py,line=1,") and "##[" not in out
        assert out.count("\n") == 1 and "100%25%0A" in out
    elif format == "gitlab":
        assert json.loads(out)[0]["location"] == {"path": "billing/a,b:c.py", "lines": {"begin": 1}}
    else:
        assert "@team" not in "".join(out.split("````")[::2])


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["nowhere..HEAD"], b"", "not a commit"),
        (["--", "--output=x"], b"", "not a commit"),
        (["-"], b"hello", "not a patch"),
        (["HEAD", "--staged"], b"", "only one of"),
    ],
)
def test_bad_input_gets_one_error(shop, arguments, stdin, cause):
    assert cause in shop.refuses("diff", *arguments, stdin=stdin)


PIECES = [
    "diff --git a/x b/x",
    '--- "a/\\',
    "+++ b/x",
    "@@ -1,2 +1 @@",
    "+a",
    "-b",
    " c",
    "\\ No",
    "",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_no_text_makes_the_parser_raise(lines):
    assert all(file.first_line >= 1 for file in patch.parse("\n".join(lines)))


def test_a_line_that_looks_like_a_header_is_a_line():
    text = "--- a.sql\n+++ a.sql\n@@ -1,2 +1,2 @@\n x\n--- old\n+++ new\n"
    [file] = patch.parse(text)
    assert (file.path, file.removed, file.added) == ("a.sql", [(2, "-- old")], [(2, "++ new")])


class TestAnAgent:
    @pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
    @pytest.mark.parametrize("command", ["git diff main...HEAD | head -99", "gh pr diff 12"])
    def test_is_told_once_when_it_looks_at_a_diff(self, shop, agent, command):
        id, talk = rule(shop, ROUNDING, "--path", "billing/**"), Talk(shop, agent=agent)
        shop.commit({"billing/tax.py": CHANGED})
        output = shop.git("diff", "main...HEAD")
        assert id in talk.ran(command, output) and talk.ran(command, output) == ""

    @pytest.mark.parametrize("command", ["git commit -am Tax", "gh pr create --fill"])
    def test_is_stopped_once_before_it_hands_a_change_in(self, shop, command):
        id = shop.remember("It is rounded once.", "--cites", "billing/tax.py:2-3", actor=AGENT)
        talk = Talk(shop)
        shop.write("billing/tax.py", CHANGED)
        reply = talk.before(command)
        assert is_denied(reply) and id in told(reply) and "billing/tax.py:3" in told(reply)
        assert not is_denied(talk.before(command))

    def test_is_not_stopped_for_a_rule_that_it_has(self, shop):
        rule(shop, ROUNDING, "--path", "billing/**")
        (talk := Talk(shop)).opened("billing/tax.py")
        shop.write("billing/tax.py", CHANGED)
        assert not is_denied(talk.before("git commit -am Tax"))


def test_a_name_that_is_all_over_the_project_or_in_mere_description_says_nothing(repo):
    files = {f"shop/part_{n}.py": "from teapot import Teapot\n" for n in range(20)}
    lines = (
        "Never pickle a `Teapot` to disk.",
        "Use `brew_time` for a number of minutes.",
        "Avoid `eval_recipe` when brewing tea.",
    )
    repo.commit(files | {"AGENTS.md": "".join(f"- {line}\n" for line in lines)})
    repo.run("import", ".")
    repo.write("brew.py", "tea = Teapot(brew_time=3)\ntea.brew(eval_recipe(name))\n")
    repo.write("NOTES.md", "We call `eval_recipe` when brewing tea.\n")
    [finding] = repo.json("diff")["results"]
    assert (finding["text"], finding["path"], finding["line"]) == (lines[2], "brew.py", 2)


class TestAGuardOnAddedText:
    @pytest.fixture
    def id(self, shop):
        return rule(shop, "Never print.", "--path", "*.py", "--field", r"guard_added=print\(")

    def test_lets_code_move_between_its_files(self, shop, id):
        shop.write("moved.py", "print('hello')\n"), (shop.path / "app.py").unlink()
        assert "broken" not in str(found(shop))
        shop.write("billing/tax.py", f"{TAX}print('hello')\n"), (shop.path / "moved.py").unlink()
        assert "Nothing ran" not in told(Talk(shop).before("git commit -am Move"))
        assert "broken" not in str(found(shop))

    def test_does_not_blame_a_merge_on_the_branch(self, shop, id):
        shop.commit({"README.md": "Teapots.\n"})
        shop.git("checkout", "--quiet", "main"), shop.commit({"log.py": "print(1)\n"})
        shop.git("checkout", "--quiet", "feature"), shop.git("merge", "--no-commit", "main")
        assert found(shop) == found(shop, "--staged") == []

    def test_is_not_passed_by_an_odd_patch(self, shop, id):
        shop.commit(
            {"billing/tax.py": f"{TAX}print(2)\n", "a.txt": "привет мир\n".encode("cp1251") * 9}
        )
        expected, inner = [(id, "billing/tax.py", 7, "broken")], Repo(shop.path / "billing")
        for repo, options in (
            (shop, ["--src-prefix=old/", "--dst-prefix=new/"]),
            (inner, ["--relative"]),
        ):
            data = subprocess.check_output(["git", "show", *options], cwd=repo.path)
            assert found(repo, stdin=data) == expected
        assert "not a patch" in shop.refuses("diff", stdin=shop.git("show", "--word-diff").encode())


def test_an_agent_is_told_only_of_what_it_commits(shop):
    shop.remember("It is rounded once.", "--cites", "billing/tax.py:2-3")
    shop.write("billing/tax.py", CHANGED), shop.write("README.md", "Teapots.\n")
    assert not is_denied(Talk(shop).before("git add README.md && git commit -m Docs"))
    assert is_denied(Talk(shop).before("git commit -m Tax billing/tax.py"))


def test_an_instruction_file_counts_by_its_scope_only_in_a_small_folder(repo):
    files = {f"web/page_{n}.ts": "" for n in range(20)} | {"billing/tax.py": TAX}
    rules = {
        "web/AGENTS.md": "- Always keep components small.\n",
        "billing/AGENTS.md": f"- {ROUNDING}\n",
    }
    repo.commit(files | rules), repo.run("import", ".")
    repo.write("web/page_1.ts", "let a = 1\n"), repo.write("billing/tax.py", CHANGED)
    assert [finding["text"] for finding in repo.json("diff")["results"]] == [ROUNDING]


def test_a_long_instruction_file_counts_only_by_what_it_names(repo):
    things = ("refunds", "coupons", "currencies", "receipts", "audits")
    lines = [
        *(f"Always ask the owner about {thing}." for thing in things),
        "Never call `to_float`.",
    ]
    files = {f"web/page_{n}.ts": "" for n in range(30)} | {"billing/tax.py": TAX}
    repo.commit(files | {"billing/AGENTS.md": "".join(f"- {line}\n" for line in lines)})
    repo.run("import", ".")
    repo.write("billing/tax.py", f"{TAX}total = to_float(amount)\n")
    assert [finding["text"] for finding in repo.json("diff")["results"]] == lines[-1:]


def test_a_picture_gets_a_rule_that_was_written_for_it_and_no_instruction_file(repo):
    files = {f"web/page_{n}.ts": "" for n in range(20)}
    repo.commit(files | {"billing/AGENTS.md": f"- {ROUNDING}\n"}), repo.run("import", ".")
    small = rule(repo, "Keep pictures under 100 KB.", "--path", "**/*.png")
    (repo.path / "billing/chart.png").write_bytes(
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
    )
    assert [finding["id"] for finding in repo.json("diff")["results"]] == [small]


def test_a_guard_ignores_case_where_the_disk_does(shop):
    rule(shop, "Leave the settings alone.", "--field", "guard_paths=config.yaml")
    shop.write("Config.yaml", "debug: true\n")
    assert shop.attempt("diff").status == 0
    shop.git("config", "core.ignoreCase", "true")
    assert shop.attempt("diff").status == 1


def test_too_many_new_files_are_refused_and_not_passed_over(shop):
    rule(shop, "Leave the vendored code alone.", "--field", "guard_paths=vendor/**")
    for name in [*(f"out/{n}.txt" for n in range(500)), "vendor/lib.py"]:
        shop.write(name, "x = 1\n")
    assert "more than 500 new files" in shop.refuses("diff")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_a_large_new_file_is_read_to_its_end(shop, encoding):
    id = rule(shop, "No debugger in the code.", "--field", "guard_added=breakpoint")
    text = f"# 这是生成的文件 {'-' * 1000}\n" * 1100 + "breakpoint()\n"
    (shop.path / "table.py").write_bytes(text.encode(encoding))
    assert found(shop) == [(id, "table.py", 1101, "broken")]


def test_new_text_that_is_too_large_is_refused_but_not_a_binary_file(shop, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_PATCH", 10_000)
    (shop.path / "film.mp4").write_bytes(bytes(20_000))
    assert shop.run("diff") == ""
    shop.write("dump.sql", "x\n" * 10_000)
    assert "dump.sql takes the change over" in shop.refuses("diff")


@pytest.mark.parametrize("command", ["git add -A && git commit -m Tax", "gh pr create"])
def test_an_agent_gets_findings_among_many_new_files(shop, command):
    shop.remember("It is rounded once.", "--cites", "billing/tax.py:2-3")
    rule(shop, "Leave the vendored code alone.", "--path", "vendor/**")
    for name in [*(f"out/{n}/page.txt" for n in range(501)), "vendor/lib.py"]:
        shop.write(name, "x = 1\n")
    shop.write("billing/tax.py", CHANGED)
    answer = str(Talk(shop).before(command))
    assert "rounded once" in answer and "vendored code" in answer


@pytest.mark.parametrize("name", ["a b.py", "b/ü.py", 'say "hi".py', "caf\udce9.py"])
def test_a_guard_reads_what_is_staged_in_a_file_of_any_name(shop, name):
    rule(shop, "No debugger in the code.", "--field", "guard_added=breakpoint")
    try:
        shop.write(name, "breakpoint()\n")
    except OSError:
        pytest.skip("this file system has no such names")
    shop.git("add", "--all")
    assert is_denied(Talk(shop).before("git commit -m Debug"))

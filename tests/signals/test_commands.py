import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.recall.shell.commands import simple_commands
from gitmem.recall.shell.files import files_read, files_written
from gitmem.recall.shell.moments import matches, moments_of, purpose

COMMIT = """git commit -m "$(cat <<'EOF'\nIt's done :)\n\ngit push later\nEOF\n)" && ls"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a 1 | b && c || d; e & f\ng", [["a", "1"], ["b"], ["c"], ["d"], ["e"], ["f"], ["g"]]),
        ("""a 'x; y' "z && \\"w\\"" u\\ v ''""", [["a", "x; y", 'z && "w"', "u v", ""]]),
        ("(cd web && make) 2>&1 >log", [["cd", "web"], ["make"]]),
        ("A=1 sudo -u bob env B=2 time timeout -k 1 5 make x", [["make", "x"]]),
        ("/bin/bash -lc 'cd a; make'", [["cd", "a"], ["make"]]),
        ("cat <<EOF >f\nrm -rf x\nEOF\nls", [["cat"], ["ls"]]),
        ("bash <<-'EOF'\n\tmake\n\tEOF", [["make"]]),
        (COMMIT, [["cat"], ["git", "commit", "-m", "$(...)"], ["ls"]]),
        ("echo `date` ${A} $((1+2))", [["date"], ["echo", "$(...)", "${A}", "$((1+2))"]]),
        ("diff <(a) <(b)", [["a"], ["b"], ["diff", "$(...)", "$(...)"]]),
        ("for f in a b; do if x; then y $f; fi; done", [["x"], ["y", "$f"]]),
        ("a \\\n b#c # d; e\r\nf", [["a", "b#c"], ["f"]]),
        (r"type C:\src\a.py", [["type", r"C:\src\a.py"]]),
        ("echo 'open", [["echo", "open"]]),
        ("command -v jq", [["command", "-v", "jq"]]),
        ("", []),
    ],
)
def test_a_line_is_split_as_a_shell_would(line, expected):
    assert simple_commands(line) == expected


MOMENTS = {
    "commit": ["git -C x -c a=b commit -am x", COMMIT, "git add . && /usr/bin/git commit"],
    "push": ["git push -u origin x 2>&1 | tail", "gh pr create --fill"],
    "test": [
        *("pytest", "uv run --with x pytest -q", ".venv/bin/python3.11 -m pytest", "npm test"),
        *("pnpm --filter web run test:unit", "npx vitest run", "cargo +nightly test", "yarn jest"),
        *("make -j4 -C api lint test", "./gradlew :app:test", "bash scripts/run_tests.sh"),
        *("scripts/test", "python manage.py test", "docker compose exec -T web pytest"),
        *("node --test", "go test ./...", "python -m unittest discover"),
    ],
    "deploy": [
        *("make deploy ENV=prod", "kubectl -n a apply -f x", "terraform -chdir=x apply"),
        *("./deploy.sh", "npm run deploy:prod", "gcloud run deploy x", "fly deploy"),
    ],
    None: [
        *("echo git push", "git log --grep commit", "grep -r pytest .", "git commit --help"),
        *("cat deploy.sh", "pip install pytest", "test -f x", "git push --dry-run", "which pytest"),
        *("kubectl get deploy", "terraform plan", "git stash push", "npm install jest"),
        *("make build-test-image", "cat <<E\ngit push\nE", "docker run deploy", "ls # git push"),
        *("python -c 'import pytest'", "npm run latest", "bash -n deploy.sh"),
    ],
}


def test_moments():
    found = {line: moments_of(line) for lines in MOMENTS.values() for line in lines}
    assert found == {line: {m} - {None} for m, lines in MOMENTS.items() for line in lines}
    assert moments_of("pytest && git commit -m x && git push") == {"test", "commit", "push"}


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("terraform apply*", "cd x && terraform -chdir=a apply -auto-approve", "terraform plan"),
        ("npm publish", "sudo npm publish --tag x", "npm view publish"),
        ("*migrate*", "uv run python manage.py migrate", "grep -r migrate ."),
        ("*migrate*", "./migrate.sh", "git commit -m 'do not migrate'"),
        ("git push --force", "git push origin main -f", "git push --force-with-lease"),
        ("git push", "git -C a push", "git stash push"),
        ("rm -rf", "rm -f -r x", "rm -f x"),
        ("pytest", "python -m pytest", "echo pytest"),
        ("scripts/release", "bash ./scripts/release", "cat scripts/release"),
        ("make deploy", "make build deploy", "make deploy-docs"),
        ("docker compose down -v", "docker compose -f a.yml down -v", "docker compose down"),
        ("a.c (x|y)+", "a.c '(x|y)+'", "abc x"),
    ],
)
def test_a_pattern_is_words_with_globs(pattern, yes, no):
    assert (matches(pattern, yes), matches(pattern, no)) == (True, False)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cat a.py ./b.py | head -n 5", ["a.py", "b.py"]),
        ("sed -n '1,20p' a.py; sed -i -e s/a/b/ b.py", ["a.py", "b.py"]),
        ("rg -n -g '*.py' needle src/api . 2>/dev/null", ["src/api"]),
        ("cd web && nl -ba ../a.py | tee out.txt", ["a.py", "web/out.txt"]),
        ("cat > new.py <<EOF\ncat other.py\nEOF", ["new.py"]),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Update File: a/b.py\nE", ["a/b.py"]),
        ("echo a.py; cat $FILE; ls >&2", []),
    ],
)
def test_files(line, expected):
    assert files_read(line) == expected


PURPOSES = {
    "pytest": ["pytest -x a.py", "cd a && A=1 uv run python -m pytest 2>&1 | tail -5"],
    "npm run build": ["npm ci && npm run build -- --prod"],
    "npm test": ["npm test", "npm run test"],
    "make lint": ["make -j2 lint V=1"],
    "git push": ["git push -u origin x && git status"],
    "docker compose up": ["docker compose -f a.yml up -d"],
    "seed.py": ["python scripts/seed.py --all"],
    None: ["grep -r x .", "ls a", "test -f a", "diff a b", "git diff --quiet", "cd x", "jq . a"],
}


def test_purposes():
    found = {line: purpose(line) for lines in PURPOSES.values() for line in lines}
    assert found == {line: key for key, lines in PURPOSES.items() for line in lines}


BITS = [*"'\"`\\$(){}<>|&;#\n =-*[", "<<", "bash -c ", "sudo", "git", "uv run", "cd", "docker exec"]
SHELL = st.lists(st.sampled_from(BITS), max_size=20).map("".join)


@given(SHELL, SHELL)
def test_no_line_raises(line, pattern):
    simple_commands(line), moments_of(line), files_read(line), purpose(line), matches(pattern, line)
    files_written(line)

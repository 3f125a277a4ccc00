"""A disk that is full or read-only. These mount a small one, and skip where they may not."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.repos import Repo, Team
from tests.talks import Talk, is_denied

PAGE = 4096


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def repo(disk):
    repo = Repo.create(disk / "project", "--template=")
    repo.run("init")
    repo.remember("Deploy on Tuesdays.", "--kind", "decision")
    repo.remember("Never force a push.", "--field", "guard_command=git push --force")
    return repo


def fill(disk, leaving):
    with (disk / "filler").open("ab", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(b"x" * PAGE * 16)
        filler.truncate(max(filler.tell() - leaving, 0))


@pytest.mark.parametrize("pages", range(60) if os.environ.get("EVERY_FAULT") else [0, 5, 30])
def test_on_a_full_disk_reads_work_and_a_write_is_whole_or_names_the_cause(
    repo, disk, tmp_path, pages
):
    shutil.move(Team.around(repo).remote.path, tmp_path / "remote.git")
    repo.git("remote", "set-url", "origin", tmp_path / "remote.git")
    notes = tmp_path / "notes.jsonl"
    notes.write_text("".join(f'{{"text": "turn {n}", "kind": "note"}}\n' for n in range(40)))
    repo.commit_by_hand({"facts/a.md": "Releases are signed."})
    held = 3
    for command, adds in [
        (("remember", "Use pnpm."), 1),
        (("remember", "I use Helix.", "--private"), 1),
        (("import", notes), 40),
        (("run", "nightly"), 0),
        (("sync",), 0),
    ]:
        fill(disk, pages * PAGE)
        ran = repo.attempt(*command)
        assert ran.status == 0 or "the disk is full; free some space" in ran.err, (command, ran.err)
        held += adds * (ran.status == 0)
        assert len(repo.json("list")["results"]) == held, (command, ran.err)
    fill(disk, pages * PAGE)
    assert repo.recall("signed releases") and "Tuesdays" in Talk(repo).start()
    assert is_denied(Talk(repo).before("git push --force"))

    (disk / "filler").unlink()
    repo.remember("There is room again.")
    repo.run("sync")
    assert len(repo.json("list")["results"]) == held + 1
    assert repo.git("fsck", "--strict", "--no-dangling", check=False).err == ""


@pytest.mark.parametrize("has_index", [True, False])
def test_a_read_only_repository_is_read_and_names_the_cause_of_a_failed_write(
    repo, disk, has_index
):
    Team.around(repo)
    repo.commit_by_hand({"facts/a.md": "Releases are signed."})
    repo.remember("Read the changelog first.", "--when", "npm publish")
    if not has_index:
        for file in (repo.path / ".git" / "gitmem").glob("*.sqlite*"):
            file.unlink()
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    [id] = repo.recall("signed releases")
    for command in (f"show {id}", f"why {id}", "log", "status", "context", "init", "export"):
        repo.run(*command.split())
    assert "Tuesdays" in Talk(repo).start()
    assert is_denied(Talk(repo).before("git push --force"))
    assert not is_denied(Talk(repo).before("npm publish")), "no retry could ever pass"
    for command in (
        "remember x",
        "remember x --private",
        f"pin {id} --why x",
        "run nightly",
        "sync",
    ):
        refusal = repo.refuses(*command.split())
        assert "Read-only file system" in refusal and "cannot write" in refusal, command

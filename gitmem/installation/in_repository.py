"""What gitmem has put in one repository, or keeps elsewhere for it alone."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitmem.agents.export.changes import is_inside
from gitmem.agents.export.run import stop_ignoring_skills
from gitmem.agents.file_edits import Edit, apply, read_file, remove_empty_folders
from gitmem.index.workspace import Workspace
from gitmem.installation import login_service, parts
from gitmem.installation.parts import Part, delete, existing
from gitmem.recall.context.marks import block_spans, file_mark
from gitmem.records.errors import InvalidInput
from gitmem.store import folders
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git
from gitmem.store.store import Store, is_being_rebased, work_tree_on
from gitmem.team.git_hooks import install, scripts

# The files of gitmem's folder that are not of the part `memory`.
_OF_PROMPTS = ("ledger.sqlite*", "activity.jsonl*")
_OF_PRIVATE = ("private.git", "copies", "clone")
_OF_HOOKS = ("hooks",)
_INDEX = ("index-*.sqlite*", "timeline-*.sqlite*", "vectors-*.sqlite*")
_OTHER_CLONES = (
    "any other clone of this project on this machine keeps its own private memories and brings "
    "them back here, so remove `private` in each before you use one again"
)


def _own(checkout: Checkout, patterns: Sequence[str]) -> list[Path]:
    folder = checkout.common_dir / "gitmem"
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def work_trees(checkout: Checkout) -> list[Path]:
    lines = checkout.git.text("worktree", "list", "--porcelain").splitlines()
    listed = (Path(line.removeprefix("worktree ")) for line in lines if line[:9] == "worktree ")
    trees = [checkout.work_tree, *(tree for tree in listed if (tree / ".git").exists())]
    return list(dict.fromkeys(filter(None, trees)))


def delete_index(repository: Path) -> None:
    """It has the texts of every store, and is built again from those that are left."""
    delete([file for name in _INDEX for file in (repository / "gitmem").glob(name)], repository)


def _with_word_of_the_team(part: Part, checkout: Checkout) -> Part:
    root = checkout.work_tree
    inside = [f":(literal){file}" for file in part.places if root in Path(file).parents]
    if not (inside and checkout.git.maybe("ls-files", "--", *inside)):
        return part
    word = "git tracks some of these, so if you commit the change your teammates lose them too"
    return replace(part, notices=(*part.notices, word))


def _without_export(content: bytes) -> bytes | None:
    text = content.decode(errors="surrogateescape")
    if file_mark(text) == "exported":
        return None
    for start, end in reversed(spans := block_spans(text)):
        before = re.sub(r"(?<=\n)\r?\n\Z", "", text[:start])
        text = before + re.sub(r"\A\r?\n", "", text[end:])
    return text.encode(errors="surrogateescape") if text or not spans else None


def _exports(checkout: Checkout) -> Part:
    edits: dict[Path, Edit] = {}
    for root in (trees := work_trees(checkout)):
        search = ("grep", "-lzI", "--untracked", "-E", "<!-- *gitmem:(begin|exported)")
        names = (Git(root).maybe(*search) or "").split("\0")[:-1]
        # Those that gitmem writes by itself are hidden from git.
        for file in (*(root / name for name in names), *root.glob(".*/skills/*/SKILL.md")):
            with suppress(InvalidInput):
                if is_inside(file, root) and (old := read_file(file)) != (
                    new := _without_export(old or b"")
                ):
                    edits[file] = Edit(file, old, new)

    def remove() -> None:
        apply(edits.values())
        for file in edits:
            remove_empty_folders(file, trees)
        stop_ignoring_skills(Workspace(checkout, None))

    return Part("exports", "rules and skills that were written out for agents", list(edits), remove)


def _hooks(checkout: Checkout) -> Part:
    def remove() -> None:
        install.uninstall(checkout)
        delete(_own(checkout, _OF_HOOKS), checkout.common_dir)

    usual = sorted(scripts.usual_folder(checkout).glob("*"))
    files = [file for file in usual if scripts.MARK in scripts.read(file)]
    return Part("hooks", "git hooks", [*files, *_own(checkout, _OF_HOOKS)], remove)


def _service(checkout: Checkout) -> Part:
    files = existing([Path(login_service.service_for(checkout.common_dir.resolve()).path)])
    about = "the entry that starts this repository's daemon at login"
    return Part("service", about, files, lambda: login_service.uninstall(files))


def _prompts(checkout: Checkout) -> Part:
    return Part(
        "prompts",
        "your stored prompts, with the record of searches, failed commands and doubts",
        _own(checkout, _OF_PROMPTS),
        lambda: delete(_own(checkout, _OF_PROMPTS), checkout.common_dir),
    )


def _private(checkout: Checkout) -> Part:
    own, copies = (
        _own(checkout, ["private.git"]),
        folders.kept_outside(checkout.common_dir)["project"],
    )

    notices = [_OTHER_CLONES] if copies else []

    def remove() -> list[str]:
        delete(copies)
        delete(_own(checkout, _OF_PRIVATE), checkout.common_dir)
        delete_index(checkout.common_dir)
        return notices

    tips = [Store("private", store).tip() for store in own]
    differing = (copy for copy in copies if Store("private", copy).tip() not in tips)
    stores = {"private" if s in own else f"private-{s.stem}": s for s in (*own, *differing)}
    stores = {name: store for name, store in stores.items() if parts.tips_in(store)}
    return Part(
        "private",
        "your private memories of this project, and their safe copy",
        [*own, *copies] or _own(checkout, _OF_PRIVATE),
        remove,
        stores,
        "your private memories of this project" if stores else None,
        notices=notices,
    )


def _in_use(git_dir: Path, refs: Sequence[str]) -> str | None:
    for ref in refs:
        if (tree := work_tree_on(git_dir, ref)) or is_being_rebased(git_dir, ref):
            where = f"checked out in {tree}" if tree else "being rebased"
            return f"{ref.removeprefix('refs/heads/')} is {where}"
    return None


def _memory(checkout: Checkout) -> Part:
    git_dir = checkout.common_dir

    def files() -> list[Path]:
        others = _own(checkout, (*_OF_PROMPTS, *_OF_PRIVATE, *_OF_HOOKS))
        return [file for file in _own(checkout, ["*"]) if file not in others]

    def remove() -> None:
        parts.delete_memory_refs(git_dir)
        delete(files(), git_dir)
        with suppress(OSError):
            (git_dir / "gitmem").rmdir()

    refs = parts.refs_in(git_dir, *parts.OWN_REFS, parts.FETCHED_REFS)
    return Part(
        "memory",
        "this clone's copy of the project's memory, with its proposals and its index",
        [*refs, *([git_dir / "gitmem"] if files() else [])],
        remove,
        {"project": git_dir} if parts.tips_in(git_dir) else {},
        parts.unshared_in(git_dir, "the project's memory"),
        _in_use(git_dir, refs),
    )


def found(checkout: Checkout) -> list[Part]:
    """What could write again comes before what it would write."""
    about = "gitmem's entries in the agents' settings for this project"
    connections = parts.connections("connections", about, work_trees(checkout))
    return [
        *(_with_word_of_the_team(part, checkout) for part in (connections, _exports(checkout))),
        *(find(checkout) for find in (_hooks, _service, _prompts, _private, _memory)),
    ]


NAMES = ("connections", "exports", "hooks", "service", "prompts", "private", "memory")

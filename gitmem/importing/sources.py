"""Find the files behind the paths that a user names, and read them into drafts."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gitmem.importing.draft import Draft, Origin, Problem, digest
from gitmem.importing.formats import INSTALLED, TOOL_FOLDERS, format_by_name, recognised
from gitmem.importing.json_files import looks_like_json, read_json
from gitmem.importing.markdown.pages import Include, read_markdown
from gitmem.recall.context import agent_files
from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode, printable

MAX_MARKDOWN_BYTES = 5_000_000
MAX_JSON_BYTES = 200_000_000

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
_JSON_LINES = (".jsonl", ".ndjson")
# Claude Code, Gemini CLI and Cursor follow an `@file` inside a sentence. Codex does not.
_FOLLOWS_IN_SENTENCES = re.compile(
    r"(?i)/(?:(?:claude|gemini)(?:\.local)?\.md|\.claude/.+|.+\.mdc)$"
)

_LICENCE = re.compile(r"(?i)(licen[sc]e|copying|notice)(-(mit|apache|bsd)[\w.-]*)?(\.\w+)?")
_MEMORY_JSON = re.compile(r"(?i).*(memor(y|ies)|mem0).*\.json")

Fetch = Callable[[Path], None]


@dataclass(frozen=True)
class FilesRead:
    """Everything that was read from the files.

    `files` lists the thread of each file, and `threads` maps a file's path to its thread.
    `personal` maps the path of each personal file to the reason why it is not shared.
    """

    drafts: list[Draft] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    threads: dict[str, str] = field(default_factory=dict)
    personal: dict[str, str] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    path: Path
    included_by: Include | None = None
    is_personal: bool = False
    hops: int = 0


def _project(path: Path, root: Path) -> Path | None:
    if path.is_relative_to(root):
        return root
    return next((folder for folder in path.parents if os.path.lexists(folder / ".git")), None)


def _origin(path: Path, root: Path) -> Origin:
    project = _project(path, root)
    if project:
        relative = printable(path.relative_to(project).as_posix())
    else:
        tool = next((n for n, part in enumerate(path.parts) if part in TOOL_FOLDERS), -1)
        relative = printable("/".join(path.parts[tool:]))
    if project == root:
        return Origin(relative, relative, relative)
    # The folder is hashed because its name can contain the user's name, as Claude Code's folders
    # do.
    thread = f"external/{digest(str(path.parent))[:8]}/{printable(path.name)}"
    return Origin(printable(path.as_posix()), thread, relative)


def _is_source(path: Path) -> bool:
    if _LICENCE.fullmatch(path.name):
        return False
    by_suffix = path.suffix.lower() in _MARKDOWN + _JSON_LINES or _MEMORY_JSON.fullmatch(path.name)
    return bool(by_suffix) or format_by_name(path.name) != "general"


def is_read_for(path: str, name: str) -> bool:
    """Whether importing `path` reads the Markdown file `name`. Both are relative to the project."""
    if name.lower().endswith((".json", *_JSON_LINES)):
        return False
    if path == ".":
        return bool(recognised([name]))
    is_inside = name.startswith(f"{path}/") and INSTALLED.isdisjoint(name.split("/"))
    return name == path or (is_inside and _is_source(Path(name)))


def _walk(top: Path, root: Path, problems: list[Problem]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        name = _origin(Path(error.filename), root).path
        problems.append(Problem(name, None, f"cannot be read: {error.strerror}"))

    is_project = top == root or os.path.lexists(top / ".git")
    for name, folders, files in os.walk(top, onerror=report):
        folder = Path(name)
        folders[:] = sorted(
            below
            for below in folders
            if below not in INSTALLED
            and not os.path.lexists(folder / below / "pyvenv.cfg")
            and not (is_project and os.path.lexists(folder / below / ".git"))
        )
        for path in (folder / file for file in sorted(files)):
            relative = path.relative_to(top).as_posix()
            wanted = recognised([relative]) if is_project else _is_source(path)
            if wanted and Path(os.path.realpath(path)).is_relative_to(top):
                yield path


def _named(path: Path, root: Path, problems: list[Problem]) -> list[Path]:
    if not os.path.lexists(path):
        raise InvalidInput(f"{printable(str(path))} does not exist", "name a file or a folder")
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where permission is denied)
        return list(_walk(path.resolve(), root, problems))
    return [path.parent.resolve() / path.name]


def _read(file: _File, origin: Origin) -> list[Draft | Problem | Include]:
    if not file.path.is_file():
        raise InvalidInput("it is not a regular file")
    is_json = file.path.suffix.lower() in (".json", *_JSON_LINES)
    limit = MAX_JSON_BYTES if is_json else MAX_MARKDOWN_BYTES
    if file.path.stat().st_size > limit:
        raise InvalidInput(f"it is over {limit // 1_000_000} MB", "split it into smaller files")
    text = decode(file.path.read_bytes())
    if is_json or looks_like_json(text):
        return list(read_json(text, origin))
    if file.path.suffix.lower() == ".rst":
        from gitmem.importing.markdown.from_rst import as_markdown  # docutils is slow to load

        text = as_markdown(text)
    format = format_by_name(origin.path)
    return list(read_markdown(text, format, origin, file.included_by))


def _included(include: Include, file: _File, root: Path) -> Path | None:
    """The file that an `@name` includes. None if it does not refer to a file, like `@alice`."""
    source = file.path
    target = Path(os.path.realpath(source.parent / include.target))
    inside = target.is_relative_to(_project(source, root) or source.parent)
    is_there = inside and os.path.isfile(target)  # noqa: PTH113 (as for is_dir above)
    is_a_path = agent_files.looks_like_a_page(include.target) or include.target[0] in "~./"
    if not (is_there or is_a_path or (include.is_alone and "." in include.target)):
        return None
    if include.target.startswith("~") or not inside or ".git" in target.parts:
        cause = "it is outside the project"
    elif not is_there:
        cause = "there is no such file"
    elif target.suffix.lower() not in (*_MARKDOWN, ".txt", "") or target.name.startswith(".env"):
        cause = "it is not Markdown or text"
    elif file.hops >= agent_files.MOST_HOPS:
        cause = f"agents follow no more than {agent_files.MOST_HOPS} imports in a row"
    elif not (include.is_alone or file.hops or _FOLLOWS_IN_SENTENCES.search(source.as_posix())):
        cause = f"the agents that read {source.name} do not follow it inside a sentence"
    else:
        return target
    raise InvalidInput(f"@{include.target} was not followed: {cause}")


def _why_personal(
    file: _File, root: Path, shareable: Collection[str], found: Sequence[object]
) -> str | None:
    paths = (file.path, Path(os.path.realpath(file.path)))
    if not all(path.is_relative_to(root) for path in paths):
        # gitmem's own JSON Lines are used to load or move a store, so they may come from anywhere.
        drafts = [item for item in found if isinstance(item, Draft)]
        return None if all(one.store for one in drafts) else "they are from outside the project"
    names = [path.relative_to(root).as_posix() for path in paths]
    if any(name not in shareable for name in names):
        return f"git does not share {printable(names[0])}"
    return f"only a personal file includes {printable(names[0])}" if file.is_personal else None


def _add_file(
    file: _File, root: Path, shareable: Collection[str], files_read: FilesRead, fetch: Fetch | None
) -> Iterator[_File]:
    """Add one file's drafts and problems, and yield the files that it includes."""
    origin = _origin(file.path, root)
    try:
        found = _read(file, origin)
    except (InvalidInput, OSError) as error:
        cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        files_read.problems.append(Problem(origin.path, None, cause))
        files_read.unreadable.append(origin.thread)
        return
    files_read.files.append(origin.thread)
    files_read.threads[origin.path] = origin.thread
    if why := _why_personal(file, root, shareable, found):
        files_read.personal[origin.path] = why
    for item in found:
        if isinstance(item, Draft):
            files_read.drafts.append(item)
        elif isinstance(item, Problem):
            files_read.problems.append(item)
        else:
            if fetch:
                fetch(file.path.parent / item.target)
            try:
                if target := _included(item, file, root):
                    yield _File(target, item, bool(why), file.hops + 1)
            except InvalidInput as error:
                problem = Problem(origin.path, item.line, str(error))
                if all(one.message != problem.message for one in files_read.problems):
                    files_read.problems.append(problem)


def read_sources(
    paths: Sequence[Path],
    root: Path,
    on_file: Callable[[int, int], None] | None = None,
    shareable: Collection[str] = (),
    fetch: Fetch | None = None,
) -> FilesRead:
    """Read files and folders. Only a missing path raises; other failures are listed as problems.

    `on_file(done, total)` is called after each file, and the total grows as includes are found.
    `shareable` lists the project's files that git tracks or would track. `fetch` is called with
    each included file before it is looked for.
    """
    root, files_read = root.resolve(), FilesRead()
    named = [file for path in paths for file in _named(path, root, files_read.problems)]
    seen: set[str] = set()

    def is_new(file: _File) -> bool:
        real = os.path.realpath(file.path)
        new = real not in seen
        seen.add(real)
        return new

    # Files that a personal file includes are read last, because a shared file may include them too.
    queue, later = deque(map(_File, named)), deque[_File]()
    while queue or later:
        if is_new(file := (queue or later).popleft()):
            for included in _add_file(file, root, shareable, files_read, fetch):
                (later if included.is_personal else queue).append(included)
        if on_file:
            on_file(len(seen), len(seen) + len(queue) + len(later))
    return files_read

"""What gitmem keeps on this machine for all of a person's projects."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gitmem.agents.connect import entries
from gitmem.agents.connect.run import Journal
from gitmem.index.followed import followed_folder
from gitmem.installation import in_repository, login_service, parts
from gitmem.installation.parts import Part, delete, existing
from gitmem.store import folders
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git

NAMES = (
    "user-connections",
    "other-services",
    "other-prompts",
    "other-private",
    "user",
    "followed",
    "models",
    "launcher",
)


def _files(name: str, about: str, paths: Sequence[Path]) -> Part:
    return Part(name, about, existing(paths), lambda: delete(paths))


def _services(checkout: Checkout | None) -> Part:
    own = checkout and Path(login_service.service_for(checkout.common_dir.resolve()).path)
    files = [file for file in login_service.installed() if file != own]
    about = "the entries that start other daemons at login"
    return Part("other-services", about, files, lambda: login_service.uninstall(files))


def _other_private(copies: Sequence[Path]) -> Part:
    stores = {f"other-private-{copy.stem}": copy for copy in copies if parts.tips_in(copy)}
    return Part(
        "other-private",
        "the safe copies of your private memories of other projects",
        copies,
        lambda: delete(copies),
        stores,
        "your private memories of any other project whose clone is gone" if stores else None,
    )


def _user(checkout: Checkout | None) -> Part:
    """GITMEM_USER_STORE may name a repository that has more in it than gitmem's branch."""
    store = folders.user_store_folder()
    is_there = (store / "HEAD").is_file() and (store / "objects").is_dir()
    tips = parts.tips_in(store) if is_there else []
    own = parts.refs_in(store, *parts.OWN_REFS, parts.FETCHED_REFS) if is_there else []
    is_bare = is_there and Git(store, is_git_dir=True).maybe("config", "core.bare") == "true"
    is_all_ours = is_bare and own == parts.refs_in(store)

    def remove() -> None:
        if not is_all_ours:
            parts.delete_memory_refs(store)
        delete([store if is_all_ours else store / "gitmem"])
        for repository in filter(
            None, [checkout.common_dir if checkout else None, folders.personal_folder()]
        ):
            in_repository.delete_index(repository)

    return Part(
        "user",
        "your own memories, which load in every project",
        [store] if is_all_ours else [f"{ref} in {store}" for ref in own],
        remove,
        {"user": store} if tips else {},
        parts.unshared_in(store, "your own memories") if tips else None,
    )


def found(checkout: Checkout | None) -> list[Part]:
    outside = folders.kept_outside(checkout.common_dir if checkout else None)
    cache, followed = folders.cache_folder(), followed_folder()
    launcher = [*entries.scripts(), Journal().path, cache / "error.log"]
    settings = "gitmem's entries in the agents' settings for all your projects"
    return [
        parts.connections("user-connections", settings, [None]),
        _services(checkout),
        _files("other-prompts", "your prompts in folders with no memory", outside["personal"]),
        _other_private(outside["other projects"]),
        _user(checkout),
        _files("followed", "the copies of followed repositories", [followed]),
        _files("models", "the downloaded models", [cache / "models"]),
        _files("launcher", "the script that agents run, and gitmem's notes and log", launcher),
    ]


def left_alone(checkout: Checkout | None) -> Iterator[str]:
    """What is the person's own, or belongs to another repository."""
    here = in_repository.work_trees(checkout) if checkout else []
    for root in sorted({Path(root) for _, root in Journal().connections if root}):
        if root not in here and root.is_dir():
            yield f"{root} is connected too; run `gitmem uninstall here` there"
    if (named := folders.model_folder()) != folders.cache_folder() / "models" and named.exists():
        yield f"{named} stays, since you named it in GITMEM_MODEL_DIR and others may use it"
    if folders.settings_file().exists():
        yield f"{folders.settings_file()} stays, since you wrote it"

"""Pack a store's loose objects. Nothing is ever pruned, and no pack but gitmem's own is touched.

An object is removed only once another pack holds it, so this is safe beside any reader or writer.
"""

from contextlib import suppress

from filelock import FileLock

from gitmem.records.errors import StoreError
from gitmem.store import config
from gitmem.store.own_packs import OwnPacks
from gitmem.store.store import Store

MOST_LOOSE_WRITES = 200
_MOST_PACKS = 8
_MEMORY_REFS = ("refs/heads/gitmem/", "refs/gitmem/", "refs/remotes/*/gitmem/**")
_OPTIONS = ("--quiet", "--non-empty", "--delta-base-offset", "--window=20", "--depth=50")


def _is_allowed(store: Store) -> bool:
    is_off = config.of(store.git_dir).get("gc.auto", "").strip() == "0"
    return not (is_off or config.is_on(store.git_dir, "extensions.preciousobjects"))


def _write_pack(store: Store, packs: OwnPacks, *options: str, stdin: str) -> str:
    """The names of the new packs."""
    base = str(packs.folder / "pack")
    made = store.git.text("pack-objects", *_OPTIONS, *options, base, stdin=stdin.encode())
    names = " ".join(f"pack-{checksum}.pack" for checksum in made.split())
    packs.claim(names)
    return names


def _pack_loose(store: Store, packs: OwnPacks) -> None:
    tips = "".join(f"{tip}\n" for tip in store.refs(*_MEMORY_REFS).values())
    only_loose = ("--revs", "--unpacked", "--incremental", "--local", "--missing=allow-any")
    if _write_pack(store, packs, *only_loose, stdin=tips):
        store.git.raw("prune-packed", "--quiet")


def _merge_small_packs(store: Store, packs: OwnPacks) -> None:
    """A pack that dwarfs the rest is left alone, so that the work follows the growth."""
    sizes = packs.sizes()
    small = sorted(sizes, key=sizes.__getitem__)
    while small and sizes[small[-1]] > 4 * sum(sizes[name] for name in small[:-1]):
        small.pop()
    # An index over several packs would be left naming ones that are gone.
    if len(small) < 2 or any(packs.folder.glob("multi-pack-index*")):
        return
    merged = _write_pack(store, packs, "--stdin-packs", stdin="\n".join([*small, ""]))
    for name in (name for name in small if merged and name not in merged):
        for suffix in (".idx", ".pack", ".rev"):
            (packs.folder / name).with_suffix(suffix).unlink(missing_ok=True)


def pack_if_due(store: Store, *, writes: int = MOST_LOOSE_WRITES) -> bool:
    """Pack after that many writes, or several bulk ones. True if it did. It never raises."""
    packs = OwnPacks(store.git_dir)
    is_due = packs.writes() >= max(writes, 1) or (
        packs.writes() and len(packs.sizes()) > _MOST_PACKS
    )
    if not (is_due and _is_allowed(store)):
        return False
    with suppress(OSError, StoreError), FileLock(store.git_dir / "gitmem" / "packer", timeout=0):
        packs.forget_writes()  # first, so that a failure is not met again at every write
        _pack_loose(store, packs)
        _merge_small_packs(store, packs)
        return True
    return False

"""The three stores that one checkout sees, with their index and policy."""

import functools
import os
from contextlib import suppress
from datetime import datetime

from gitmem.index import catalog, database, multilingual, reference, timeline, vectors
from gitmem.index.catalog import Catalog
from gitmem.index.corpus import Corpus
from gitmem.index.database import Progress, no_progress
from gitmem.index.followed import Copy, agreement
from gitmem.index.ledger.ledger import FILE_NAME as LEDGER_FILE
from gitmem.index.ledger.ledger import Ledger
from gitmem.index.models import entailment
from gitmem.index.models.embedder import MULTILINGUAL_MODEL, Embed, Embedder, ModelUnavailable
from gitmem.index.timeline import Timeline
from gitmem.index.vectors import VectorCache
from gitmem.records.errors import InvalidInput, StoreError
from gitmem.records.layout import POLICY_PATH
from gitmem.records.policy import DEFAULT_MODEL, Policy, parse_policy, typo_warning
from gitmem.records.record import StoreName
from gitmem.records.text import one_line
from gitmem.store import folders, last_tip, past
from gitmem.store.checkout import Checkout, NoMemory
from gitmem.store.folders import user_store_folder
from gitmem.store.store import Store


class Workspace:
    """One that `is_personal` serves a folder without a memory. Only its user store has memories,
    and its files are in the personal folder, which all such folders share."""

    def __init__(
        self, checkout: Checkout, progress: Progress | None, *, is_personal: bool = False
    ) -> None:
        self.checkout, self.is_personal = checkout, is_personal
        repository = folders.personal_folder() if is_personal else checkout.common_dir
        self.folder = repository / "gitmem"
        self.progress: Progress = progress or no_progress
        self.stores: dict[StoreName, Store] = {
            "project": Store("project", repository),
            "private": Store("private", self.folder / "private.git"),
            "user": Store("user", user_store_folder()),
        }
        # By address, the followed repositories that a person has agreed to in this clone.
        self.copies: dict[str, Copy] = {}
        self.policy = Policy()
        self.policy_problem: str | None = None
        self.policy_typo: str | None = None
        self._policy_commits: dict[str, str | None] = {}
        self.shows_progress = progress is not None
        self._vectors: VectorCache | None = None
        self._had_room = True
        self.moves_when_embedded = 0

    @functools.cached_property
    def catalog(self) -> Catalog:
        return Catalog.open(self.folder)

    @functools.cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.catalog)

    @functools.cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.folder)

    @functools.cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.folder)

    @property
    def vectors(self) -> VectorCache:
        if self._vectors is None:
            embedder = Embedder(self._model_name(), show_download=self.shows_progress)
            self._vectors = VectorCache(self.folder, embedder)
        return self._vectors

    @functools.cached_property
    def second_vectors(self) -> VectorCache:
        embedder = Embedder(MULTILINGUAL_MODEL, show_download=self.shows_progress)
        return VectorCache(self.folder, embedder, is_second=True)

    @property
    def may_be_multilingual(self) -> bool:
        """Every policy names the default model from the start, so that is nobody's choice."""
        is_chosen = os.environ.get("GITMEM_MODEL") or self.policy.recall_model != DEFAULT_MODEL
        return self.policy.recall_multilingual and not is_chosen

    @property
    def wants_multilingual(self) -> bool:
        return self.may_be_multilingual and bool(multilingual.cause(self.ledger.marks))

    def choose_models(self, refreshed: Corpus | None = None) -> None:
        """Switch the multilingual model on, if the memories call for it."""
        if not self.may_be_multilingual:
            return
        if refreshed is None:
            with self.catalog.steady():
                self.corpus.refresh()
        corpus = self.corpus if refreshed is None else refreshed
        if multilingual.memories_call_for_it(corpus) and not self.wants_multilingual:
            multilingual.switch_on(self.ledger.marks, "memories")

    def multilingual(self) -> VectorCache | None:
        """The multilingual model's vectors, if it is wanted and loads. This downloads nothing."""
        with suppress(ModelUnavailable):
            if self.wants_multilingual:
                self.second_vectors.embedder.load(download=False)
                return self.second_vectors
        return None

    @property
    def moves(self) -> int:
        return sum(store.moves for store in self.stores.values())

    def _model_name(self) -> str:
        return os.environ.get("GITMEM_MODEL") or self.policy.recall_model

    def catch_up(self) -> None:
        """Update the policy and the index from the branches, whoever moved them."""
        tips = {name: store.tip() for name, store in self.stores.items()}
        for name, tip in tips.items():
            last_tip.follow(self.stores[name], tip)
        if tips["project"] is None and not self.is_personal:
            raise NoMemory
        for name, store in self.stores.items():
            self._read_policy(store, tips[name])
        for name, store in self.stores.items():
            if self.catalog.commit_of(name) != tips[name]:
                self.catalog.catch_up(store, store.tip, self.progress)
        self._catch_up_followed()

    def _catch_up_followed(self) -> None:
        agreed = [url for url in self.policy.follow_urls if agreement(self.folder, url).exists()]
        for url in self.copies.keys() - agreed:
            self.copies[url].close()
        self.copies = {url: self.copies.get(url) or Copy(url) for url in agreed}
        fetched = [copy for copy in self.copies.values() if copy.catch_up(self.progress)]
        self.catalog.followed = [copy.catalog for copy in fetched]
        self.catalog.ignored = self.policy.follow_ignore

    def waiting_to_follow(self) -> list[str]:
        return [
            f"the policy follows {one_line(url, 200)!r}, which is not fetched until a person here "
            "runs `gitmem follow` with that address"
            for url in self.policy.follow_urls
            if url not in self.copies
        ]

    def catch_up_reference(self) -> None:
        folders = () if self.is_personal else self.policy.reference_folders
        reference.catch_up(self.catalog, self.checkout.work_tree, folders, self.progress)

    def embedding_for(self, text: str) -> Embed | None:
        """Return the embedding function, or None if the main model cannot read this text."""
        with suppress(ModelUnavailable):
            if self.vectors.embedder.understands(text):
                self.vectors.embedder.load()
                return self.vectors.of
        return None

    @property
    def wants_entailment(self) -> bool:
        return self.policy.sameness_entailment and self._model_name() == DEFAULT_MODEL

    def judging_models(self, text: str) -> tuple[Embed | None, entailment.Read | None]:
        """Return the judge's models. It is fitted to the default one, and otherwise uses words."""
        embed = self.embedding_for(text) if self._model_name() == DEFAULT_MODEL else None
        return embed, entailment.read if embed and self.wants_entailment else None

    def embed_everything(self) -> None:
        """Embed every memory that has no vector yet. Raises `ModelUnavailable`."""
        with self.catalog.steady():
            self.corpus.refresh()
            self.choose_models(self.corpus)
            self.corpus.embed_more(self.vectors, self.progress)
            if second := self.multilingual():
                self.corpus.embed_more(second, self.progress)

    def _read_policy(self, store: Store, tip: str | None) -> None:
        """Check a store's format version. Only the project store's settings are used."""
        if self._policy_commits.get(store.name) == tip:
            return
        data = (tip and store.read(tip, POLICY_PATH)) or b""
        try:
            policy, problem = parse_policy(data), None
        except InvalidInput as error:
            policy, problem = Policy(), f"{error}; fix it with a commit on gitmem/main"
        self._policy_commits[store.name] = tip
        if store.name == "project":
            self.policy, self.policy_problem = policy, problem
            self.policy_typo = None if problem else typo_warning(data)
            if self._vectors and self._vectors.embedder.name != self._model_name():
                self.close()

    def corpus_at(self, moment: datetime) -> Corpus:
        """Return the memories as they were at that time, in a scratch index."""
        scratch = self.catalog.scratch_copy()
        scratch.remove_files("reference")
        for store in self.stores.values():
            tip = store.tip()
            then = functools.cache(functools.partial(past.commit_at, store, tip or "", moment))
            if tip:
                scratch.catch_up(store, then, self.progress)
        return Corpus(scratch)

    def notices(self) -> list[str]:
        """List the problems that may make any answer incomplete."""
        notices = list(filter(None, [self.policy_problem, self.policy_typo]))
        if self.is_personal:
            notices.append("only your own memories are here; `gitmem init` starts a project's")
        if self.stores["project"].is_waiting():
            notices.append(
                "new commits wait for the edits in a checkout of gitmem/main to be committed"
            )
        notices += map(str, self.rewinds())
        notices += self.waiting_to_follow()
        notices += [
            f"{copy.origin} is followed, but this machine has no copy; run `gitmem sync`"
            for copy in self.copies.values()
            if not copy.store.tip()
        ]
        if problems := self.catalog.problems():
            (_, path, cause), *others = problems
            more = f" (and {len(others)} more: see `gitmem status`)" if others else ""
            notices.append(f"skipped {path.removesuffix('#')}: {cause}{more}")
        return notices

    def rewinds(self) -> list[StoreError]:
        """Reads still work after a rewind, so these are reported and not raised."""
        return [
            StoreError(
                f"gitmem/main of the {store.name} store was rewound from {old[:10]}, and lacks "
                f"{count:,} of its commits",
                "`gitmem doctor --restore` brings them back, and "
                "`gitmem doctor --let-go` gives them up",
            )
            for store in self.stores.values()
            for old, count in last_tip.dropped(store).items()
        ]

    def close(self) -> None:
        """Close the index files. They open again at the next use."""
        self.__dict__.pop("corpus", None)
        opened = [self.__dict__.pop(name, None) for name in ("catalog", "timeline", "ledger")]
        for part in filter(None, opened):
            part.db.close()
        second = self.__dict__.pop("second_vectors", None)
        for other in filter(None, (self._vectors, second, *self.copies.values())):
            other.close()
        self._vectors = None

    def follow_free_space(self) -> None:
        """Move the index into memory when the disk fills up, and back when there is room."""
        if (has_room := folders.has_room(self.folder)) != self._had_room:
            self._had_room = has_room
            self.close()

    def wipe_index(self) -> None:
        """Delete the index files, since old texts remain even in their unused pages."""
        self.close()
        self._policy_commits.clear()
        for old in self.folder.glob("index-*.sqlite"):
            database.discard(old)
        database.discard(self.folder / timeline.FILE_NAME)

    def discard_index(self, *, with_ledger: bool = False) -> None:
        """Delete the index. The ledger cannot be rebuilt, so it stays unless it may be damaged."""
        damaged = [LEDGER_FILE] if with_ledger or not self.ledger.is_sound() else []
        self.close()
        for name in (catalog.FILE_NAME, timeline.FILE_NAME, vectors.FILE_NAME, *damaged):
            database.discard(self.folder / name)
        for copy in self.copies.values():
            copy.discard_index()

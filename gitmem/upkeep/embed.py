"""The job `embed`: compute the vectors that are missing. A read starts it in the background."""

import os

from gitmem.index import backlog, compared
from gitmem.index.models.embedder import NO_MODEL, ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.vectors import VectorCache
from gitmem.recall import languages
from gitmem.records.actor import GITMEM
from gitmem.records.errors import Refused
from gitmem.records.text import count
from gitmem.upkeep.report import JobReport, JobStep


def _caches(request: Request) -> list[VectorCache]:
    """Whoever runs the job by hand asks for the download. Otherwise it must have been announced."""
    workspace = request.workspace
    may_download = request.actor != GITMEM or languages.was_announced(workspace)
    has_second = workspace.wants_multilingual and (
        may_download or backlog.is_downloaded(workspace.second_vectors.embedder.name)
    )
    return [workspace.vectors, *([workspace.second_vectors] if has_second else [])]


def _embed(request: Request, cache: VectorCache) -> int:
    is_new = cache.is_second and not backlog.is_downloaded(cache.embedder.name)
    if is_new and request.actor == GITMEM and not os.environ.get("HF_HUB_OFFLINE"):
        languages.wait_for_a_refusal(request.workspace)
        if not request.workspace.wants_multilingual:
            return 0
    cache.embedder.load(insist=True)
    if is_new:
        compared.reset_foreign(request.catalog)
    return backlog.work_off(request.workspace, cache)


def run(request: Request, *, dry_run: bool) -> JobReport:
    workspace = request.workspace
    if workspace.vectors.embedder.name == NO_MODEL:
        return JobReport("embed", dry_run, (), ("the embedding model is switched off",))
    workspace.catch_up_reference()
    workspace.choose_models()
    if dry_run:
        numbers = {cache: len(workspace.corpus.unembedded(cache)) for cache in _caches(request)}
    else:
        try:
            with backlog.working(workspace):
                numbers = {cache: _embed(request, cache) for cache in _caches(request)}
        except ModelUnavailable as cause:
            raise Refused(str(cause)) from None
    steps = (
        JobStep("embed", f"{count(number, 'vector')} with {cache.embedder.name}")
        for cache, number in numbers.items()
        if number
    )
    return JobReport("embed", dry_run, tuple(steps), ())

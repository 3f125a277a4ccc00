"""The job `embed`: compute the vectors that are missing. A read starts it in the background."""

from gitmem.index import backlog
from gitmem.index.models.embedder import NO_MODEL, ModelUnavailable
from gitmem.index.request import Request
from gitmem.records.errors import Refused
from gitmem.records.text import count
from gitmem.upkeep.report import JobReport, JobStep


def run(request: Request, *, dry_run: bool) -> JobReport:
    workspace, cache = request.workspace, request.workspace.vectors
    if cache.embedder.name == NO_MODEL:
        return JobReport("embed", dry_run, (), ("the embedding model is switched off",))
    workspace.catch_up_reference()
    if dry_run:
        with workspace.catalog.steady():
            workspace.corpus.refresh()
            number = len(workspace.corpus.unembedded(cache))
    else:
        try:
            with backlog.working(workspace):
                number = backlog.work_off(workspace, cache)
        except ModelUnavailable as cause:
            raise Refused(str(cause)) from None
    step = JobStep("embed", f"{count(number, 'vector')} with {cache.embedder.name}")
    return JobReport("embed", dry_run, (step,) if number else (), ())

"""Search for the memories that bear on a prompt, when the agent has not asked for any."""

from collections.abc import Iterable, Set

from gitmem.index.keywords import keywords
from gitmem.index.workspace import Workspace
from gitmem.recall import search
from gitmem.recall.gate import Gate
from gitmem.recall.prompts import intent, prose
from gitmem.recall.relevance import languages_of
from gitmem.recall.search import Match

_PER_PROMPT = 5
# Nobody asked for these, so a match that scores less than this share of the best is left out.
_NEAR_THE_BEST = 0.6
_LONGEST_QUERY = 2_000
# In a longer prompt one sentence is drowned out by the rest, so each is also searched for alone.
_SHORT_PROMPT = 200
_MOST_SENTENCES = 6


def _subjects(texts: Iterable[str], languages: Set[str]) -> list[str]:
    return [subject for subject in map(intent.subject_of, texts) if keywords(subject, languages)]


def _queries(prompt: str, languages: Set[str]) -> list[str]:
    sentences = prose.sentences(prompt) if len(prompt) > _SHORT_PROMPT else []
    sentences = _subjects((text for text in sentences if not intent.is_small_talk(text)), languages)
    half = _MOST_SENTENCES // 2
    if len(sentences) > _MOST_SENTENCES:
        sentences = sentences[:half] + sentences[-half:]
    return list(dict.fromkeys([*_subjects([prompt[:_LONGEST_QUERY]], languages), *sentences]))


def search_for_prompt(
    workspace: Workspace, gate: Gate, prompt: str
) -> tuple[list[Match], list[str]]:
    """The matches, best first, and the ids of the memories that matched but are withheld."""
    matches: dict[str, Match] = {}
    withheld: list[str] = []
    with workspace.corpus.catalog.steady():
        workspace.corpus.refresh()
        languages = languages_of(workspace.corpus)
    for query in _queries(prompt, languages):
        found = search.recall(
            workspace, workspace.corpus, query, k=_PER_PROMPT, gate=gate, is_prompt=True
        )
        best = max((match.score for match in found.results), default=0)
        for match in found.results:
            if match.record.mode_name or match.score < best * _NEAR_THE_BEST:
                continue
            if match.id not in matches or match.score >= matches[match.id].score:
                matches[match.id] = match
        withheld += [one.id for one in found.withheld]
    ranked = sorted(matches.values(), key=lambda match: -match.score)
    return ranked[:_PER_PROMPT], list(dict.fromkeys(withheld))[:_PER_PROMPT]

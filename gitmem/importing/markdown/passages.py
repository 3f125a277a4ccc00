"""Group the blocks under one heading by what governs what.

Only the structure is read, so that this works in any language. Where the structure leaves it open
whether a paragraph governs a block, the two stay in one passage.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gitmem.importing.draft import size
from gitmem.importing.markdown.blocks import Block
from gitmem.importing.markdown.wording import continues, has_tag
from gitmem.recall.context.agent_files import is_only_mentions

# A longer lead-in is not repeated for each item. It stays together with its list.
LONGEST_LEAD = 300
# The most that is kept together where it probably belongs together, and where it only might.
PROBABLY_ONE = 2400
_POSSIBLY_ONE = 500
_SHORT_LABEL = 30
# More than this under a file's title, with no colon, describes the project and governs nothing.
_OPENING = 170

_COLON = re.compile(r"[:：][*_\s]*\Z")
_EMPHASISED = re.compile(r"\W{0,4}?(\*\*|__|\*|_)[^*_\n]{1,80}(?<![.!。！])\1\W{0,3}")
_BOLD = re.compile(r"(\*\*|__)[^*]+\1")
_BRACKETED = re.compile(r"[【〔［〈《][^\n]{1,40}[】〕］〉》]")
_UNCLOSED_TAG = re.compile(r"<[^\W\d][^<>]{0,200}>")
_LATER_STEP = re.compile(r"(?![01][.)])\d")


@dataclass
class Passage:
    """`leads` govern `blocks`. Where it `is_whole`, the blocks are one statement."""

    leads: list[Block]
    blocks: list[Block]
    is_whole: bool = False


@dataclass
class _Group:
    """Some paragraphs, and the lists, tables or code that follow them."""

    paragraphs: list[Block] = field(default_factory=list)
    body: list[Block] = field(default_factory=list)


def size_of(blocks: Sequence[Block]) -> int:
    return sum(size(block.text) for block in blocks)


def ends_in_a_colon(block: Block) -> bool:
    return bool(_COLON.search(block.text[-40:]))


def style(block: Block) -> str:
    """How a paragraph announces what follows it. Empty for an ordinary one."""
    if block.type == "steps":
        return "number"
    if emphasised := _EMPHASISED.fullmatch(block.text):
        return emphasised[1]
    if _BRACKETED.fullmatch(block.text):
        return "brackets"
    if _UNCLOSED_TAG.fullmatch(block.text):
        return "tag"
    if ends_in_a_colon(block):
        return "label" if size(block.text) <= _SHORT_LABEL else "colon"
    return ""


def _first_line(block: Block) -> Block:
    """Where it is short enough to be a label."""
    line = block.text.partition("\n")[0]
    return replace(block, text=line) if size(line) <= _SHORT_LABEL else block


def _is_title(steps: Block, following: Block | None) -> bool:
    """A lone numbered line, over bullets that are not indented."""
    is_lone = steps.type == "steps" and len(steps.items) == 1
    return is_lone and following is not None and following.type in ("bullets", "table")


def _groups(blocks: Sequence[Block]) -> list[_Group]:
    groups = [_Group()]
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type != "paragraph" and not _is_title(block, following):
            groups[-1].body.append(block)
        elif groups[-1].body:
            groups.append(_Group([block]))
        else:
            groups[-1].paragraphs.append(block)
    return [group for group in groups if group.paragraphs or group.body]


def _has_tags(blocks: Sequence[Block]) -> bool:
    """A tag such as `[trust:0.9]` says that its line is a memory of its own."""
    return any(block.type != "code" and has_tag(block.text) for block in blocks)


def _is_listing(body: Sequence[Block]) -> bool:
    return body[0].type in ("bullets", "steps", "table")


class _Grouping:
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        # Lead-ins that stand over several groups, the outermost first.
        self.over: list[Block] = []
        self._last_lead: Block | None = None
        # Paragraphs between two lists, which may end the first or lead into all that follows.
        self._between: list[Block] = []

    def _join(self, blocks: Sequence[Block], most: int) -> bool:
        """Add the blocks to the last passage, if that is not then too long."""
        if not self.passages:
            return False
        last = self.passages[-1]
        own = [lead for lead in last.leads if not any(lead is one for one in self.over)]
        together = [*own, *last.blocks, *blocks]
        if size_of(together) > most or _has_tags(together):
            return False
        self.passages[-1] = Passage(last.leads[: len(last.leads) - len(own)], together, True)
        return True

    def _close(self, lead: Block) -> bool:
        """A lead-in ends those above it that are set in the same way. True if there was one."""
        styles = [style(one).replace("label", "colon") for one in self.over]
        own = style(lead).replace("label", "colon")
        if own and own in styles:
            del self.over[styles.index(own) :]
            return True
        return False

    def loose(self, paragraphs: Sequence[Block], *, follows_a_body: bool) -> None:
        """Paragraphs that lead into no list. A label keeps those after it."""
        label = None
        for n, block in enumerate(paragraphs):
            if style(_first_line(block)) or style(block):
                label = block if style(block) else _first_line(block)
                self._close(block)
                if not (n == 0 and follows_a_body and self._join([block], _POSSIBLY_ONE)):
                    self.passages.append(Passage([*self.over], [block], True))
            elif label:
                if not self._join([block], PROBABLY_ONE):
                    self.passages.append(Passage([*self.over, label], [block]))
            elif (
                n and _BOLD.fullmatch(paragraphs[n - 1].text) and self._join([block], PROBABLY_ONE)
            ):
                continue
            elif not self._comments_on_the_last(block, follows_a_body and n == 0):
                self.passages.append(Passage([*self.over], [block]))

    def _comments_on_the_last(self, block: Block, follows_a_body: bool) -> bool:
        """As "None of these is allowed" does, under a list."""
        if is_only_mentions(block.text):
            return False
        if follows_a_body and self._join([block], _POSSIBLY_ONE * 2):
            return True
        return continues(block.text) and self._join([block], _POSSIBLY_ONE * 2)

    def _leading(self, group: _Group) -> int:
        """How many of the paragraphs, from the last, lead into the body."""
        paragraphs = group.paragraphs
        count = min(len(paragraphs), 1)
        most = _POSSIBLY_ONE * 2 if _is_listing(group.body) else LONGEST_LEAD
        while count < len(paragraphs) and size_of(paragraphs[-count - 1 :]) <= most:
            count += 1
        labels = [len(paragraphs) - n for n, block in enumerate(paragraphs) if style(block)]
        return max([count, *labels[-2:]])

    def _may_belong_to_the_last(self, group: _Group, lead: Block) -> bool:
        """Whether the lead-in of the group before might govern this one too."""
        last, blocks = self._last_lead, [lead, *group.body]
        if last is None or self.over:
            return False
        if style(lead) == style(last) and style(lead) not in ("", "label", "colon"):
            return False  # two titles of one rank
        is_below = style(lead) not in ("", "colon", style(last))
        if not is_below:
            return _is_listing(group.body) and self._join(blocks, _POSSIBLY_ONE)
        if not self._join(blocks, PROBABLY_ONE):
            self.over.append(last)
            return False
        return True

    def _stays_with_the_last(self, group: _Group) -> bool:
        """A plain paragraph above a lead-in may as well be the last word on the list before."""
        paragraphs = group.paragraphs
        is_unclear = len(paragraphs) > 1 and not style(paragraphs[0])
        if (is_unclear or self._between) and self._join([*paragraphs, *group.body], PROBABLY_ONE):
            self._between += paragraphs[:-1]
            self._last_lead = paragraphs[-1]
            return True
        if not is_unclear and size_of(self._between) <= LONGEST_LEAD:
            self.over += self._between
        self._between = []
        return False

    def add(self, group: _Group) -> None:
        count = self._leading(group)
        split = len(group.paragraphs) - count
        self.loose(group.paragraphs[:split], follows_a_body=bool(self.passages))
        leads = group.paragraphs[split:]
        if not split and self._stays_with_the_last(group):
            return
        is_next_step = group.body[0].type == "steps" and _LATER_STEP.match(group.body[0].text)
        if is_next_step and not split and self._join([*leads, *group.body], PROBABLY_ONE * 2):
            return
        if len(leads) == 1 and not split:
            is_sibling = self._last_lead and style(leads[0]) == style(self._last_lead)
            if not (is_sibling and self.over) and self._close(leads[0]):
                self._last_lead = None
            if self._may_belong_to_the_last(group, leads[0]):
                return
        elif len(leads) > 1:
            if any(map(style, leads[:-1])):
                self._close(next(filter(style, leads)))
            if style(leads[-1]) and size_of(leads[:-1]) <= LONGEST_LEAD:
                plain = [one for one in self.over if not style(one)]
                self.over = [one for one in self.over if one not in plain] + leads[:-1]
                leads = leads[-1:]
        self._last_lead = leads[-1] if leads else None
        self.passages.append(Passage([*self.over, *leads], group.body))


def _over_sections(paragraphs: Sequence[Block], *, is_opening: bool) -> list[Block]:
    """Of the paragraphs just above a sub-heading, those that may lead into what is under it.
    Where a label stands over more text than a lead-in has, the two are a passage of their own."""
    labels = [n for n, block in enumerate(paragraphs) if style(block)]
    under = paragraphs[labels[-1] + 1 :] if labels else []
    one, several = (_OPENING, _OPENING) if is_opening else (_POSSIBLY_ONE * 2, LONGEST_LEAD)
    if not labels:
        start = len(paragraphs) - (0 < size_of(paragraphs[-1:]) <= one)
    elif size_of(under) <= (_POSSIBLY_ONE if len(under) == 1 else _OPENING):
        start = labels[-1]
    else:
        return []
    while start > 0 and size_of(paragraphs[start - 1 :]) <= several:
        start -= 1
    return [block for n, block in enumerate(paragraphs) if n >= start or n in labels]


def _is_one_thought(blocks: Sequence[Block]) -> bool:
    """A few short paragraphs under one heading, of which one may be a condition of another."""
    are_plain = all(b.type == "paragraph" and not is_only_mentions(b.text) for b in blocks)
    return (
        len(blocks) > 1 and are_plain and size_of(blocks) <= LONGEST_LEAD and not _has_tags(blocks)
    )


def passages(
    blocks: Sequence[Block], *, has_sections: bool, is_opening: bool
) -> tuple[list[Passage], list[Block]]:
    """The passages, and the paragraphs that also govern the sub-sections, if there are any."""
    if not (is_opening or has_sections) and _is_one_thought(blocks):
        return [Passage([], list(blocks), is_whole=True)], []
    grouping, groups = _Grouping(), _groups(blocks)
    ending = groups.pop().paragraphs if groups and not groups[-1].body else []
    for group in groups:
        grouping.add(group)
    below = _over_sections(ending, is_opening=is_opening) if has_sections else []
    is_only_a_lead = bool(below) and bool(style(ending[-1]))
    grouping.loose(ending[:-1] if is_only_a_lead else ending, follows_a_body=bool(groups))
    return grouping.passages, [*(one for one in grouping.over if style(one)), *below]

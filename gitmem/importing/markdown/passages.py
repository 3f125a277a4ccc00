"""Group the blocks under one heading into passages, each with the lead-ins that apply to it.

A lead-in is a paragraph such as "Never:" that changes the meaning of what follows. Only the
structure is used, so this works in any language. If it is unclear whether a paragraph applies to a
block, the two stay in one passage.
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
# These are the size limits for joining blocks that probably, or only possibly, belong together.
MAX_RELATED = 2400
_MAX_POSSIBLY_RELATED = 500
_SHORT_LABEL = 30
# A longer text under a file's title, with no colon, describes the project and is not a lead-in.
_MAX_OPENING = 170

_COLON = re.compile(r"[:：][*_\s]*\Z")
_EMPHASISED = re.compile(r"\W{0,4}?(\*\*|__|\*|_)[^*_\n]{1,80}(?<![.!。！])\1\W{0,3}")
_BOLD = re.compile(r"(\*\*|__)[^*]+\1")
_BRACKETED = re.compile(r"[【〔［〈《][^\n]{1,40}[】〕］〉》]")
_UNCLOSED_TAG = re.compile(r"<[^\W\d][^<>]{0,200}>")
_LATER_STEP = re.compile(r"(?![01][.)])\d")


@dataclass
class Passage:
    """`leads` are the lead-ins of `blocks`. If `is_whole` is set, the blocks are one statement."""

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
    """The way in which a paragraph is marked as a lead-in.

    It is empty for an ordinary paragraph.
    """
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
    """The block's first line if that is short enough to be a label, or else the whole block."""
    line = block.text.partition("\n")[0]
    return replace(block, text=line) if size(line) <= _SHORT_LABEL else block


def _is_title(steps: Block, following: Block | None) -> bool:
    """Whether this is a single numbered line that is the title of the bullets or table below it."""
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


class _PassageBuilder:
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        # These lead-ins apply to several groups. The outermost comes first.
        self.over: list[Block] = []
        self._last_lead: Block | None = None
        # These paragraphs are between two lists. They may end the first or introduce all that
        # follows.
        self._between: list[Block] = []

    def _join(self, blocks: Sequence[Block], most: int) -> bool:
        """Add the blocks to the last passage, unless it would get too long.

        Return whether it did.
        """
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
        """End an open lead-in of the same style, and those under it.

        Return whether there was one.
        """
        styles = [style(one).replace("label", "colon") for one in self.over]
        own = style(lead).replace("label", "colon")
        if own and own in styles:
            del self.over[styles.index(own) :]
            return True
        return False

    def add_paragraphs(self, paragraphs: Sequence[Block], *, follows_a_body: bool) -> None:
        """Add paragraphs that introduce no list. A label is joined with the paragraphs after it."""
        label = None
        for n, block in enumerate(paragraphs):
            if style(_first_line(block)) or style(block):
                label = block if style(block) else _first_line(block)
                self._close(block)
                if not (n == 0 and follows_a_body and self._join([block], _MAX_POSSIBLY_RELATED)):
                    self.passages.append(Passage([*self.over], [block], True))
            elif label:
                if not self._join([block], MAX_RELATED):
                    self.passages.append(Passage([*self.over, label], [block]))
            elif n and _BOLD.fullmatch(paragraphs[n - 1].text) and self._join([block], MAX_RELATED):
                continue
            elif not self._comments_on_the_last(block, follows_a_body and n == 0):
                self.passages.append(Passage([*self.over], [block]))

    def _comments_on_the_last(self, block: Block, follows_a_body: bool) -> bool:
        """Join a remark such as "None of these is allowed" to the last passage, if it is one."""
        if is_only_mentions(block.text):
            return False
        if follows_a_body and self._join([block], _MAX_POSSIBLY_RELATED * 2):
            return True
        return continues(block.text) and self._join([block], _MAX_POSSIBLY_RELATED * 2)

    def _leading(self, group: _Group) -> int:
        """Count the paragraphs at the end of the group that introduce its body."""
        paragraphs = group.paragraphs
        count = min(len(paragraphs), 1)
        most = _MAX_POSSIBLY_RELATED * 2 if _is_listing(group.body) else LONGEST_LEAD
        while count < len(paragraphs) and size_of(paragraphs[-count - 1 :]) <= most:
            count += 1
        labels = [len(paragraphs) - n for n, block in enumerate(paragraphs) if style(block)]
        return max([count, *labels[-2:]])

    def _may_belong_to_the_last(self, group: _Group, lead: Block) -> bool:
        """Join the group to the last passage if that one's lead-in might apply to it too."""
        last, blocks = self._last_lead, [lead, *group.body]
        if last is None or self.over:
            return False
        if style(lead) == style(last) and style(lead) not in ("", "label", "colon"):
            return False  # these are two titles of the same rank
        is_below = style(lead) not in ("", "colon", style(last))
        if not is_below:
            return _is_listing(group.body) and self._join(blocks, _MAX_POSSIBLY_RELATED)
        if not self._join(blocks, MAX_RELATED):
            self.over.append(last)
            return False
        return True

    def _stays_with_the_last(self, group: _Group) -> bool:
        """Join the group to the last passage if its first paragraph may be about that one."""
        paragraphs = group.paragraphs
        is_unclear = len(paragraphs) > 1 and not style(paragraphs[0])
        if (is_unclear or self._between) and self._join([*paragraphs, *group.body], MAX_RELATED):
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
        self.add_paragraphs(group.paragraphs[:split], follows_a_body=bool(self.passages))
        leads = group.paragraphs[split:]
        if not split and self._stays_with_the_last(group):
            return
        is_next_step = group.body[0].type == "steps" and _LATER_STEP.match(group.body[0].text)
        if is_next_step and not split and self._join([*leads, *group.body], MAX_RELATED * 2):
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
    """The paragraphs just above a sub-heading that may introduce the sub-sections.

    A label with a long text under it is a passage of its own, and introduces nothing else.
    """
    labels = [n for n, block in enumerate(paragraphs) if style(block)]
    under = paragraphs[labels[-1] + 1 :] if labels else []
    one, several = (
        (_MAX_OPENING, _MAX_OPENING) if is_opening else (_MAX_POSSIBLY_RELATED * 2, LONGEST_LEAD)
    )
    if not labels:
        start = len(paragraphs)
        if 0 < size_of(paragraphs[-1:]) <= one:
            start -= 1
    elif size_of(under) <= (_MAX_POSSIBLY_RELATED if len(under) == 1 else _MAX_OPENING):
        start = labels[-1]
    else:
        return []
    while start > 0 and size_of(paragraphs[start - 1 :]) <= several:
        start -= 1
    return [block for n, block in enumerate(paragraphs) if n >= start or n in labels]


def _is_one_thought(blocks: Sequence[Block]) -> bool:
    """Whether these are a few short paragraphs, so that one may be a condition of another."""
    are_plain = all(b.type == "paragraph" and not is_only_mentions(b.text) for b in blocks)
    return (
        len(blocks) > 1 and are_plain and size_of(blocks) <= LONGEST_LEAD and not _has_tags(blocks)
    )


def passages(
    blocks: Sequence[Block], *, has_sections: bool, is_opening: bool
) -> tuple[list[Passage], list[Block]]:
    """The passages, and the paragraphs that also apply to the sub-sections."""
    if not (is_opening or has_sections) and _is_one_thought(blocks):
        return [Passage([], list(blocks), is_whole=True)], []
    builder, groups = _PassageBuilder(), _groups(blocks)
    ending = groups.pop().paragraphs if groups and not groups[-1].body else []
    for group in groups:
        builder.add(group)
    below = _over_sections(ending, is_opening=is_opening) if has_sections else []
    is_only_a_lead = bool(below) and bool(style(ending[-1]))
    builder.add_paragraphs(ending[:-1] if is_only_a_lead else ending, follows_a_body=bool(groups))
    return builder.passages, [*(one for one in builder.over if style(one)), *below]

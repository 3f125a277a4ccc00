"""What a person wrote in a prompt, apart from what programs added and what was pasted."""

import re
from collections.abc import Iterator

from gitmem.records.sentences import split_sentences

MAX_PROSE = 20_000
_MAX_PROMPT = 2_000_000
_MAX_SENTENCE = 600

# These tags are removed together with their content.
_ADDED = (
    "hook_context|gitmem|system-reminder|system_reminder|task-notification|command-name"
    "|command-message|local-command-stdout|local-command-stderr|local-command-caveat|bash-input"
    "|bash-stdout|bash-stderr|user-prompt-submit-hook|ide_opened_file|ide_selection|hook_prompt"
    "|environment_context|user_instructions|session_context|turn_aborted|user_shell_command"
    "|subagent_notification|teammate-message|attached_files|additional_data|user_info|state_snapshot"
)
# These tags contain the user's words.
_AROUND = ("user_query", "command-args")
_TAG = re.compile(
    rf"(?:<|&(?:amp;)?lt;)(/?)({_ADDED}|{'|'.join(_AROUND)})"
    r"(?:\s(?:[^<>&/\n]|/(?!>|&)|&(?!(?:amp;)?[lg]t;)){0,300}+)?(/?)(?:>|&(?:amp;)?gt;)"
)
_NOTICE = re.compile(
    r"\[Request interrupted by user[^\]\n]{0,40}\]|\A\s*+(?:Stop hook feedback:|# AGENTS\.md "
    r"instructions for |This session is being continued from a previous|Caveat: The messages below"
    r"|Base directory for this skill:).*|--- Content from referenced files ---.*",
    re.DOTALL,
)
_FENCE = re.compile(r"```|~~~")
_MARKER = re.compile(r"(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+(?:\[[ xX]\]\s+)?")
_PASTED = re.compile(
    r"""[$>%❯|{}\[\]<]|@@|\+\+\+|---|===|//|/\*|\#!|\d{4}-\d\d-\d\d[T\ ]\d|\d\d:\d\d:\d\d
    |Traceback\ \(|File\ "|at\ [\w.$<>]+\ ?\(|at\ /|E\ {2,}|npm\ (?:ERR|WARN|error|warn)
    |(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAILED|FAIL|PASSED)\b|[\w.]*(?:Error|Exception):
    |(?:error|warning|fatal|hint|remote|panic|bash|zsh|sh|make)(?:\[\w+\])?:\ |[\w./-]+:\d+[:\ ]
    |(?:def|class|function)\ \w+[(:]|(?:const|let|var)\ \w+\ ?=|from\ [\w.]+\ import\b
    |import\ [\w.]+$|[\w.]+\ ?=\ ?\S+$|diff\ --git""",
    re.VERBOSE,
)


def without_frames(text: str) -> str:
    """Any text, without what hooks and the host put into it between tags."""
    text = text[:_MAX_PROMPT]
    tags = list(_TAG.finditer(text))
    last_close = {tag[2]: tag.start() for tag in tags if tag[1]}
    kept, at, inside = [], 0, None
    for tag in tags:
        closes, name = bool(tag[1]), tag[2]
        if inside:
            inside, at = (None, tag.end()) if closes and name == inside else (inside, at)
            continue
        opens = not closes and not tag[3] and name not in _AROUND
        # A frame that was cut short starts a line. In mid-line, someone is talking about the tag.
        starts_line = text[tag.start() - 1 : tag.start()] in ("", "\n")
        if opens and last_close.get(name, -1) < tag.start() and not starts_line:
            continue
        kept.append(text[at : tag.start()])
        at, inside = tag.end(), name if opens else None
    return "".join(kept) + ("" if inside else text[at:])


def own_words(prompt: str) -> str:
    """A prompt without what hooks and the host put into it."""
    return _NOTICE.sub("", without_frames(prompt)).strip()


def _is_pasted(line: str) -> bool:
    if _PASTED.match(line[:200]) or (line.endswith(("{", "}", ");")) and "`" not in line):
        return True
    return sum(char.isalpha() or char in " `" for char in line[:400]) < 0.55 * len(line[:400])


def _paragraphs(text: str) -> Iterator[str]:
    """Lines of prose. A line that an editor wrapped is joined to the one before it."""
    fence, open_line = "", ""
    for raw in text.splitlines():
        line = raw.strip()
        if (mark := _FENCE.match(line)) and line.count(mark[0]) == 1:
            fence = "" if fence == mark[0] else fence or mark[0]
        marker = _MARKER.match(line)
        line = line[marker.end() :] if marker else line
        wrapped = len(open_line) > 50 and line[:1].islower() and not marker
        is_code = raw.startswith(("    ", "\t")) and not marker and not wrapped
        if fence or mark or is_code or _is_pasted(line):
            line, wrapped = "", False
        if not wrapped:
            yield open_line
        open_line = f"{open_line} {line}" if wrapped else line
    yield open_line


def both_ends(text: str) -> str:
    """People write before and after what they paste, so the middle of a long text is dropped."""
    if len(text) <= MAX_PROSE:
        return text
    half = MAX_PROSE // 2
    head = text[:half].rpartition("\n")[0] or text[:half]
    fence = "```\n" if text.count("```", half, -half) % 2 else ""
    return "".join([head, "\n\n", fence, text[-half:].partition("\n")[2]])


def sentences(text: str) -> list[str]:
    """The sentences of the prose, without code blocks, quotations and pasted logs."""
    lines = _paragraphs(both_ends(text))
    found = (" ".join(s.split()) for line in lines for s in split_sentences(line))
    return [s for s in found if len(s) <= _MAX_SENTENCE and any(map(str.isalpha, s))]

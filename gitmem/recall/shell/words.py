"""Split a shell line into words and redirections, in one pass. Nothing is expanded or run."""

import re
from dataclasses import dataclass, field

MAX_CHARACTERS = 200_000
_MAX_STEPS = 20_000
_MAX_DEPTH = 16

_BLANK = re.compile(r"(?:[ \t\r]|\\\r?\n|#[^\n]*+)++")
_REDIRECT = re.compile(r"&>>?|\d?(?:<<<|<<-?|<>|<&|>&|>>|>\||[<>](?!\())")
_PLAIN = re.compile(r"[^ \t\r\n;&|()<>'\"`$\\]+")
_QUOTED = re.compile(r"[^\"`$\\]+")
_LITERAL = re.compile(r"\$\{[^}\n]{0,200}+\}|\$\(\([^()]{0,200}+\)\)")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*+)'?", re.DOTALL)
_DRIVE = re.compile(r"(?:[A-Za-z]:|\.\.?)\\[\w.][^\s;&|()<>'\"`]*")


@dataclass
class Piece:
    """The words between two operators. `piped` means that the piece before it feeds it.
    `outputs` are the `files` that get its output, each with whether that is appended."""

    words: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    outputs: list[tuple[str, bool]] = field(default_factory=list)
    stdin: str = ""
    piped: bool = False


class _Scanner:
    def __init__(self, text: str) -> None:
        self.pieces: list[Piece] = []
        self._text, self._at, self._steps = text, 0, 0
        self._documents: list[tuple[str, Piece]] = []

    def _peek(self) -> str:
        self._steps += 1
        return self._text[self._at : self._at + 1] if self._steps < _MAX_STEPS else ""

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _until(self, end: str) -> str:
        start, stop = self._at, self._text.find(end, self._at)
        stop = len(self._text) if stop < 0 else stop
        self._at = stop + 1
        return self._text[start:stop]

    def scan(self, closer: str = "", depth: int = 0) -> None:
        piece, open_groups = Piece(), 0
        while char := self._peek():
            if self._take(_BLANK):
                continue
            if char == closer and not open_groups:
                self._at += 1
                break
            if redirect := self._take(_REDIRECT):
                self._redirect(redirect[0], piece, closer, depth)
            elif char in "\n;&|()":
                open_groups = max(0, open_groups + (char == "(") - (char == ")"))
                piece = self._operator(char, piece)
            else:
                piece.words.append(self._word(closer, depth))
        self.pieces.append(piece)

    def _operator(self, char: str, piece: Piece) -> Piece:
        is_or = self._text.startswith("||", self._at)
        self._at += 1 + is_or
        if char == "\n":
            self._read_documents()
        if not (piece.words or piece.files):
            return piece
        self.pieces.append(piece)
        return Piece(piped=char == "|" and not is_or)

    def _redirect(self, redirect: str, piece: Piece, closer: str, depth: int) -> None:
        operator = redirect.lstrip("0123456789")
        self._take(_BLANK)
        target = self._word(closer, depth)
        if operator == "<<<":
            piece.stdin = target
        elif operator.startswith("<<"):
            self._documents.append((target, piece))
        elif target and not (operator.endswith("&") and (target.isdigit() or target == "-")):
            piece.files.append(target)
            if redirect.removeprefix("1") in (">", ">>", ">|"):
                piece.outputs.append((target, operator == ">>"))

    def _read_documents(self) -> None:
        for delimiter, piece in self._documents:
            lines = []
            while self._at < len(self._text) and (line := self._until("\n")).strip() != delimiter:
                lines.append(line)
            piece.stdin = "\n".join(lines)
        self._documents.clear()

    def _word(self, closer: str, depth: int) -> str:
        # A POSIX shell would eat a Windows path's backslashes, but nobody means that.
        if drive := self._take(_DRIVE):
            return drive[0]
        parts = []
        while (char := self._peek()) and char != closer:
            if plain := self._take(_PLAIN):
                parts.append(plain[0])
            elif char == "'":
                self._at += 1
                parts.append(self._until("'"))
            elif char == '"':
                parts.append(self._double_quoted(depth))
            elif ansi := self._take(_ANSI_QUOTED):
                parts.append(ansi[1])
            elif char in "$`\\" or (char in "<>" and self._text.startswith("(", self._at + 1)):
                parts.append(self._special(char, depth, quoted=False))
            else:
                break
        return "".join(parts)

    def _double_quoted(self, depth: int) -> str:
        self._at += 1
        parts = []
        while (char := self._peek()) and char != '"':
            plain = self._take(_QUOTED)
            parts.append(plain[0] if plain else self._special(char, depth, quoted=True))
        self._at += 1
        return "".join(parts)

    def _special(self, char: str, depth: int, *, quoted: bool) -> str:
        """An escape, a variable, or a substitution, whose commands become pieces of their own."""
        following = self._text[self._at + 1 : self._at + 2]
        if char == "\\":
            self._at += 2
            kept = char if quoted and following not in '$`"\\\n' else ""
            return kept + following.replace("\n", "")
        if literal := self._take(_LITERAL):
            return literal[0]
        self._at += 1
        if depth >= _MAX_DEPTH or (char != "`" and following != "("):
            return char
        self._at += char != "`"
        self.scan("`" if char == "`" else ")", depth + 1)
        return "$(...)"


def split(line: str) -> list[Piece]:
    """The pieces in the order that they start. An open quote or bracket runs to the end."""
    scanner = _Scanner(line[:MAX_CHARACTERS])
    scanner.scan()
    return [piece for piece in scanner.pieces if piece.words or piece.files]

"""A proposal's description, kept as a file so that it survives any way of merging."""

from dataclasses import dataclass

from gitmem.records import frontmatter
from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode

FOLDER = ".gitmem/reviews"


@dataclass(frozen=True)
class ProposalFile:
    """What is recorded about one proposal.

    `key` is a hash of the change without its texts, and `wording` is those texts. `verdict` is the
    reviewer's reason. A suggestion also has the `rule` that made it, and its date in `on`.

    `state` is proposed, approved, declined, lapsed or waiting. The file on the proposal's own
    branch says "proposed". On the memory branch, that state means that a forge merged it.
    """

    name: str
    state: str = "proposed"
    op: str = ""
    by: str = ""
    needs: str = ""
    key: str = ""
    wording: str = ""
    verdict: str = ""
    rule: str = ""
    on: str = ""
    reason: str = ""

    @property
    def is_settled(self) -> bool:
        return self.state != "waiting"


def path_of(name: str) -> str:
    return f"{FOLDER}/{name}.md"


def is_proposal_path(path: str) -> bool:
    return path.startswith(f"{FOLDER}/") and path.endswith(".md")


def render(proposal: ProposalFile) -> bytes:
    values = {name: value for name, value in vars(proposal).items() if value and name != "reason"}
    return f"---\n{frontmatter.dump(values)}---\n{proposal.reason}\n".encode()


def parse(data: bytes, path: str) -> ProposalFile:
    """Parse the file. Even an unreadable one shows that its proposal was settled."""
    name = path.removeprefix(f"{FOLDER}/").removesuffix(".md")
    try:
        source, body = frontmatter.split(decode(data))
        values = frontmatter.load(source or "")
    except InvalidInput:
        return ProposalFile(name)
    known = {
        key: str(value) for key, value in values.items() if key in ProposalFile.__annotations__
    }
    return ProposalFile(**known | {"name": name, "reason": body.strip()})

"""A proposal's description, kept as a file so that it survives any way of merging."""

from dataclasses import dataclass

from gitmem.records import frontmatter
from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode

FOLDER = ".gitmem/reviews"


@dataclass(frozen=True)
class ProposalFile:
    """`key` stands for the change, but for its `wording`. `verdict` is the reviewer's reason.
    A suggestion has the `rule` that made it, and the day that it was made `on`.

    `state` is proposed, approved, declined, lapsed or waiting. The proposal's own branch says
    "proposed", and on the memory branch that means a forge merged it.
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


def render(ticket: ProposalFile) -> bytes:
    values = {name: value for name, value in vars(ticket).items() if value and name != "reason"}
    return f"---\n{frontmatter.dump(values)}---\n{ticket.reason}\n".encode()


def parse(data: bytes, path: str) -> ProposalFile:
    """A ticket that cannot be read still says that its proposal was settled."""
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

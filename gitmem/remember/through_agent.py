"""An agent records the user's instruction in the conversation, by quoting it to `remember`."""

from collections.abc import Mapping, Sequence

from gitmem.index.request import Request
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import field_name, parse_field
from gitmem.records.guard import GUARD_FIELDS
from gitmem.records.record import StoreName
from gitmem.records.text import tidy
from gitmem.remember import own_rules, quotes
from gitmem.remember.own_rules import Instruction
from gitmem.remember.results import Remembered

# With one of these it is more than the user's own rule, and so takes the usual way.
_NOT_FOR_AN_OWN_RULE = ("pinned", "mode", "status")


def _is_own_rule(fields: Mapping[str, object], store: StoreName | None) -> bool:
    kind = parse_field("kind", fields.get("kind"))
    is_constitutional = parse_field("tier", fields.get("tier")) == "constitutional"
    if store == "project" or is_constitutional or any(map(fields.get, _NOT_FOR_AN_OWN_RULE)):
        return False
    if kind is None:
        return store == "user" or any(map(fields.get, GUARD_FIELDS))
    return bool(kind == "rule")


def remember(
    request: Request,
    text: str,
    fields: Mapping[str, object],
    *,
    supersedes: Sequence[str],
    same_as: str | None,
    distinct: bool,
    store: StoreName | None,
    quote: str | None,
) -> Remembered | None:
    """None if this is not the user's own rule, such as a decision or a change to a shared one."""
    if request.is_person or not (quote := tidy(quote or "")):
        return None
    if bool(supersedes) + (same_as is not None) + distinct > 1:
        raise InvalidInput("give only one of supersedes, same-as and distinct")
    fields = {field_name(name): value for name, value in fields.items()}
    named = [request.catalog.find(id) for id in (supersedes if same_as is None else [same_as])]
    if named and all(entry.is_own_rule for entry in named):
        fields.setdefault("kind", "rule")
    if not (_is_own_rule(fields, store) and all(map(own_rules.is_theirs, named))):
        return None
    said, ids = quotes.find(request, quote), [entry.id for entry in named]
    told = Instruction(
        text,
        quote,
        said,
        fields,
        is_personal=store == "user" or (not store and any(e.store == "user" for e in named)),
        same_as=ids[0] if same_as else None,
        against=ids if supersedes else () if distinct else None,
        compared=[entry.id for entry in request.catalog.linking_to("", "told")] if distinct else (),
    )
    heard = request.ledger.heard.in_prompt(said.session, said.text)
    read = [one.id for one in heard if one.by_reader and quotes.overlap(one.quote, quote)]
    return own_rules.keep(request, told, () if named else read)

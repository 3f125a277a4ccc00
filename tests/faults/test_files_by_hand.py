"""The policy, cases and memories, as people's editors save them."""

import pytest

from gitmem.records import codec, eval_case
from gitmem.records.errors import InvalidInput
from gitmem.records.policy import parse_policy


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_them(encoding):
    policy = '[review]\r\ntopics = ["café"]'.encode(encoding)
    assert parse_policy(policy).review_topics == ("café",)
    read = eval_case.parse("situation: café\r\nserve: [a1]".encode(encoding), "a.yaml")
    assert (read.situation, read.serve) == ("café", ("a1",))


def test_a_mistake_is_named_by_the_line_of_its_file():
    source = b"topic: a\nkind: b: c\n"
    with pytest.raises(InvalidInput, match="YAML at line 2"):
        eval_case.parse(source, "a.yaml")
    with pytest.raises(InvalidInput, match="YAML at line 3"):
        codec.parse(b"---\n%s---\nText" % source, "a.md")


def test_a_situation_in_broken_bytes_is_refused():
    with pytest.raises(InvalidInput, match="invalid UTF-8"):
        eval_case.build(None, {"situation": "caf\udce9", "serve": "a1"})

"""The harness that the benchmarks run peers in, with the one peer that needs no install."""

import pytest

from tests.benchmarks import peers


def test_a_peer_finds_what_was_added_or_loaded_and_by_its_date(tmp_path):
    with peers.open_peer("fts5", tmp_path) as peer:
        peer.load([{"ref": "a", "text": "Deploys are frozen.", "created": "2026-03-03T10:00:00Z"}])
        assert len(peer.add([{"ref": "b", "text": "Money is held as cents."}])) == 1
        assert peer.search("what happened in March?", 5)[0] == ["a"]
        assert peer.search('"cent" OR (', 5)[0] == ["b"]
        assert peer.search("???", 5)[0] == []


def test_a_peer_that_fails_shows_its_error(tmp_path):
    with pytest.raises(RuntimeError, match="KeyError"), peers.open_peer("fts5", tmp_path) as peer:
        peer.add([{"ref": "a"}])


def test_a_peer_that_is_not_installed_names_the_command(tmp_path):
    assert peers.available() == ["fts5"]
    with pytest.raises(LookupError, match="peers install"), peers.open_peer("mem0", tmp_path):
        pass

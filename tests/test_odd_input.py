"""Input that no sensible person writes, of the kinds that `tests.benchmarks.fuzz` looks for."""

import pytest

from gitmem.agents.connect.json_text import JsonText, without_comments
from gitmem.learning.failures.retries import Retry, retry_of
from gitmem.recall.shell.files import files_read
from gitmem.records import codec
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import with_fields

PATH = "facts/0123456789.md"


@pytest.mark.parametrize(
    "source",
    [
        "!!map\nstatus: open\n",
        "&all\nstatus: open\n",
        "%YAML 1.1\n--- #\nstatus: open\n",
        '"status ": other\nStatsu: open\n',
    ],
)
def test_a_memory_whose_yaml_bears_no_edit_is_written_anew(source):
    data = f"---\n{source}---\nUse tabs.\n".encode()
    after = with_fields(codec.parse(data, PATH), {"id": "abcdef0123"})
    assert after.status == "open"
    assert codec.rewrite(data, PATH, after) == codec.render(after)


def test_a_broken_memory_is_not_written_over():
    after = codec.parse(b"Use tabs.", PATH)
    with pytest.raises(InvalidInput, match="kind"):
        codec.rewrite(b"---\nkind: other\n---\nUse tabs.\n", PATH, after)


def test_a_misspelt_key_above_an_end_mark_can_be_mended():
    data = b"---\nStatus: open\n...\n---\nUse tabs.\n"
    assert codec.rewrite(data, PATH, codec.parse(data, PATH)) == data.replace(b"Status", b"status")


def test_a_field_named_text_can_be_changed():
    data = b"---\ntext: old\n---\nUse tabs.\n"
    after = with_fields(codec.parse(data, PATH), {"text": "new"})
    assert codec.rewrite(data, PATH, after) == b"---\ntext: new\n---\nUse tabs.\n"


def test_many_spellings_of_one_key_become_one():
    keys = "".join(f"status{n}: open\n" for n in range(200))
    data = f"---\n{keys}---\nUse tabs.\n".encode()
    written = codec.rewrite(data, PATH, codec.parse(data, PATH))
    assert written == b"---\nstatus: open\n---\nUse tabs.\n"


@pytest.mark.parametrize("comments", [False, True])
@pytest.mark.parametrize("text", ["\x0b", "\xa0", "// a\n\u2028"])
def test_a_space_that_json_does_not_know_is_no_empty_file(text, comments):
    with pytest.raises(InvalidInput, match="not valid JSON"):
        JsonText(text, comments=comments)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a": 1 // x\xa0\n}', '{"a": 1, // x\xa0\n  "b": 2\n}'),
        ('{"a": 1 // x\r}', '{"a": 1, // x\n  "b": 2\r}'),
    ],
)
def test_a_new_key_stays_out_of_a_comment_that_ends_oddly(before, after):
    document = JsonText(before, comments=True)
    document.put(("b",), 2)
    assert document.text == after


def test_removing_a_key_leaves_the_comment_before_it_whole():
    document = JsonText('{"a": 1, // x\xa0\n"b": 2\n}', comments=True)
    document.remove(("b",))
    assert document.text == '{"a": 1 // x\xa0\n}'


def test_true_takes_the_place_of_one():
    document = JsonText('{"a": 1}', comments=False)
    document.put(("a",), True)
    assert document.text == '{"a": true}'


def test_json_too_deep_to_edit_is_refused():
    with pytest.raises(InvalidInput, match="nests deeper than 100"):
        JsonText('{"a":' + "[" * 100 + "]" * 100 + "}", comments=False)


@pytest.mark.parametrize("text", ["{} /* a // b", '{} "a // b'])
def test_json_that_is_never_closed_runs_to_the_end(text):
    assert without_comments(text) == text


@pytest.mark.parametrize(
    ("failed", "worked"),
    [("make", "make --" + "SKIP" * 5000), ("a" * 5000, "a" * 5000 + "3")],
    ids=["option", "program"],
)
def test_a_huge_change_is_no_retry(failed, worked):
    assert retry_of(failed, "make: not found", worked, is_next=True) is None


def test_the_unreachable_one_of_many_addresses_is_found():
    hosts = tuple(f"h{n}.test:80" for n in range(50))
    error = "could not resolve host h49.test"
    retry = retry_of(f"probe {' '.join(hosts)}", error, "probe new.test", is_next=False)
    assert retry == Retry(hosts, ("new.test",), is_named=True)


def test_no_file_is_read_in_a_folder_too_long_to_exist():
    assert files_read(f"cat a; cd {'b/' * 5000}; cat c") == ["a"]


def test_many_patches_name_the_first_files():
    patch = "".join(f"*** Add File: a{n}\n" for n in range(500))
    assert files_read(f"{'apply_patch;' * 50} echo '\n{patch}'") == [f"a{n}" for n in range(100)]

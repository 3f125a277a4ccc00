"""Real text in which every finding is a false alarm."""

from gitmem.records.secrets.scan import field_lines
from tests.benchmarks.real_files import files_of
from tests.benchmarks.scratch import memory_of_files


def statements_in(folder):
    """What `gitmem import` makes of each repository's files: the text, and the fields below it."""
    found = []
    for repository in sorted(path for path in folder.iterdir() if path.is_dir()):
        with memory_of_files(files_of(repository)) as memory:
            records = [entry.record for entry in memory.list()]
        found += ["\n".join([record.text, *field_lines(record.fields())]) for record in records]
    return found

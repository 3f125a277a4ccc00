"""How many pasted credentials the scanner catches, and how much real text it takes for one.

    python -m tests.benchmarks.secrets [folder] [--misses]

The folder has one sub-folder of instruction files for each repository, as for `real_files`.
"""

import argparse
import os
from pathlib import Path

from gitmem.records.secrets.scan import find_secret, possible_secret
from tests.benchmarks.real_files import DATA
from tests.benchmarks.secrets.forms import filled, read
from tests.benchmarks.secrets.statements import statements_in

FILLINGS = 20


def _report(title, texts, *, are_secret, misses):
    found = sum(bool(possible_secret(text)) for text in texts)
    sure = sum(bool(find_secret(text)) for text in texts)
    print(f"{title:42}{found:5} of {len(texts):5} found ({found / len(texts):.2%}), {sure} surely")
    for text in texts if misses else ():
        if bool(possible_secret(text)) != are_secret:
            print(f"    {text[:200]!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--misses", action="store_true", help="list them, and the false alarms")
    arguments = parser.parse_args()
    for name, title in (("forms", "credentials"), ("harmless", "harmless look-alikes")):
        forms = read(name)
        texts = [filled(form, seed)[0] for form in forms for seed in range(FILLINGS)]
        title = f"{title}, {len(forms)} forms x {FILLINGS}"
        _report(title, texts, are_secret=name == "forms", misses=arguments.misses)
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not there; give the folder of the files")
    os.environ["GITMEM_MODEL"] = "none"
    texts = statements_in(arguments.data)
    _report(
        "imported statements, with their fields", texts, are_secret=False, misses=arguments.misses
    )


if __name__ == "__main__":
    main()

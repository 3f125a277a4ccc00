"""python -m tests.benchmarks.stress. A fault stops it, and leaves its repositories to look at."""

import argparse
import os
import random
import shutil
import tempfile
from pathlib import Path

from gitmem.store.folders import model_folder
from tests.benchmarks.stress import crowd, forks, kills
from tests.repos import Repo

FORMATS = {
    "usual": {},
    "reftable": {"GIT_DEFAULT_REF_FORMAT": "reftable"},
    "sha256": {"GIT_DEFAULT_HASH": "sha256"},
}


def isolate(home):
    models = model_folder()
    for name in [name for name in os.environ if name.startswith(("GIT_", "GITMEM_", "XDG_"))]:
        del os.environ[name]
    (home / ".gitconfig").write_text(
        "[user]\nname = alice\nemail = alice@example.com\n[init]\ndefaultBranch = main\n"
    )
    os.environ.update(
        HOME=str(home),
        GIT_CONFIG_NOSYSTEM="1",
        GITMEM_ACTOR="human:alice",
        GITMEM_MODEL="none",
        GITMEM_MODEL_DIR=str(models),
        GITMEM_NO_DAEMON="1",
        GITMEM_NOW="2026-03-03T10:00:00Z",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=32, help="in the crowd; 0 for none")
    parser.add_argument("--writes", type=int, default=20, help="by each writer in the crowd")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--format", choices=FORMATS, default="usual", help="of the repositories")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="gitmem-stress-"))
    print(f"Working in {folder}")
    isolate(folder)
    os.environ.update(FORMATS[options.format])
    if options.format == "reftable":  # a git that is too old would ignore the variable
        Repo(folder).git("init", "--ref-format=reftable", "probe")
    forks.import_everything()
    if options.processes:
        print("Crowd:", crowd.run(folder, options.processes, options.writes))
    landed, acknowledged = kills.run(folder, options.kills, random.Random(options.seed))
    print(f"Kills: {dict(landed)}; all {acknowledged:,} acknowledged memories are there")
    shutil.rmtree(folder)


main()

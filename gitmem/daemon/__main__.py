"""Take the repository's lock before anything heavy is imported: most starts lose that race."""

import os
import re
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from gitmem.daemon.listener import MOST_DAEMONS, others_alive
from gitmem.index.detect_agent import MARKS

# The daemon outlives the shell that started it, and must not keep that shell's identity. Gemini's
# shell also blanks the credential helper by GIT_CONFIG_COUNT.
_NOT_INHERITED = re.compile(
    r"GITMEM_(ACTOR|SESSION|TOPIC)|CLAUDE.*|CODEX_.*|GEMINI_.*|CURSOR_.*|(AI_)?AGENT"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|CONFIG_(COUNT|PARAMETERS|KEY_\d+|VALUE_\d+))"
)
# Long enough for one that was told to stop.
_HANDOVER_SECONDS = 1


def main() -> None:
    repository, stays = Path(sys.argv[1]), "--stay" in sys.argv[2:]
    for name in (*filter(_NOT_INHERITED.fullmatch, os.environ), *MARKS):
        os.environ.pop(name, None)
    if not (repository / "gitmem").is_dir() or (not stays and others_alive() >= MOST_DAEMONS):
        return
    lock = repository / "gitmem" / "daemon"
    try:
        with FileLock(lock, timeout=_HANDOVER_SECONDS):
            from gitmem.daemon.server import Server

            Server(repository, lock, stays=stays).run()
    except Timeout:
        return


main()

"""The daemon's end of the channel."""

import hmac
import marshal
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gitmem import channel

# A script that goes through many repositories must not leave a model loaded for each.
MOST_DAEMONS = 8
# Python has no Unix sockets on Windows. There the secrets alone keep other users out.
USES_TCP = sys.platform == "win32"

_KNOCK_SECONDS = 2


def others_alive() -> int:
    """How many other daemons run. It also deletes the files of those that were killed."""
    alive = 0
    for file in Path(channel.run_folder()).glob("*-*[0-9a-f]"):
        try:
            channel.connect(str(file), 0.1).close()
            alive += 1
        except TimeoutError:
            alive += 1
        except OSError:
            for stale in (file, file.with_suffix(".sock")):
                with suppress(OSError):
                    stale.unlink()
    return alive


class Listener:
    """Hands on each connection whose client has shown the secret."""

    def __init__(self, repository: Path, admit: Callable[[socket.socket], None]) -> None:
        folder = Path(channel.run_folder())
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not channel.is_ours(str(folder)):
            raise PermissionError(f"{folder} is not this user's alone")
        self.file = Path(channel.address_file(str(repository)))
        self._knock, self.answer = (os.urandom(channel.SECRET_BYTES) for _ in range(2))
        self._admit = admit
        if USES_TCP:
            self._socket = socket.create_server(("127.0.0.1", 0))
        else:
            self.file.with_suffix(".sock").unlink(missing_ok=True)
            self._socket = socket.socket(socket.AF_UNIX)  # type: ignore[attr-defined, unused-ignore]
            self._socket.bind(str(self.file.with_suffix(".sock")))
        self._socket.listen(64)
        address = (int(self._socket.family), self._socket.getsockname(), self._knock, self.answer)
        self._published = marshal.dumps(address)
        threading.Thread(target=self._accept, daemon=True).start()
        draft = self.file.with_suffix(".tmp")
        draft.write_bytes(self._published)
        draft.replace(self.file)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._socket.accept()
                threading.Thread(target=self._check, args=(connection,), daemon=True).start()

    def _check(self, connection: socket.socket) -> None:
        with suppress(OSError):
            connection.settimeout(_KNOCK_SECONDS)
            knock = channel.read_exactly(connection, channel.SECRET_BYTES)
            if hmac.compare_digest(knock, self._knock):
                self._admit(connection)
                return
        connection.close()

    def is_published(self) -> bool:
        with suppress(OSError):
            return self.file.read_bytes() == self._published
        return False

    def close(self) -> None:
        for path in (self.file, self.file.with_suffix(".sock")) if self.is_published() else ():
            path.unlink(missing_ok=True)
        self._socket.close()

"""Other memory systems, for benchmarks. Each runs in a process and an environment of its own.

python -m tests.benchmarks.peers install
"""

from tests.benchmarks.peers.environments import PEERS, available
from tests.benchmarks.peers.process import Peer, open_peer

__all__ = ["PEERS", "Peer", "available", "open_peer"]

"""Install the peers, each into an environment of its own in your cache folder."""

import argparse

from tests.benchmarks.peers.environments import PEERS, available, install


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["install", "list"])
    parser.add_argument("names", nargs="*", metavar="PEER", help=", ".join(PEERS))
    parser.add_argument("--python", help="default: this one, or python3.X where a peer needs it")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PEERS):
        parser.error(f"no such peer: {', '.join(sorted(unknown))}")
    if arguments.action == "install":
        for name in arguments.names or PEERS:
            if name not in available() and (problem := install(name, arguments.python)):
                print(f"{name}: {problem}")
    for name in PEERS:
        print(f"{name}: {'ready' if name in available() else 'not installed'}")


if __name__ == "__main__":
    main()

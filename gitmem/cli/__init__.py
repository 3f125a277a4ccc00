"""The command line: `gitmem`, and `git mem`."""


def main() -> None:
    from gitmem.cli.app import run

    run()

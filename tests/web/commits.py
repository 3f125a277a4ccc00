"""What the branch says was done, read with plain git."""


def last_act(repo):
    """The author, operation and reason of the newest commit."""
    shown = "--format=%an%x00%(trailers:key=Gitmem-Op,valueonly)%x00%b"
    author, op, body = repo.git("log", "-1", shown, "gitmem/main").split("\0")
    return author, op.strip(), body.partition("Gitmem-")[0].strip()


def commits_since(repo, commit):
    """Oldest first."""
    return repo.git("rev-list", "--reverse", f"{commit}..gitmem/main").split()

"""Use that is not committed: reads, conversations, hits and doubts. It stays on this machine.

A small local fact belongs in `Ledger.marks`. It is a file or a git setting only for these reasons:

- It must outlive a damaged ledger, which is thrown away: `paused` and `approved-checks/`.
- It is used without SQLite: `unguarded` by a shell hook, `last-tip` by the hook client, and
  `activity.jsonl` to log failures.
- It describes one store, and the user store is shared by projects that each have their own ledger:
  `vetted`, `remote-tips.json`, `pull-request`, `to-shred`, `gitmem.remote` and `gitmem.clone`.
"""

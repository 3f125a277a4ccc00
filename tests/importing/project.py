"""A work tree and a list of records, standing in for the write path."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from gitmem.importing.plan import ImportPlan, Permit, plan_import
from gitmem.importing.sources import read_sources
from gitmem.records.record import STANDING, Record

NOW = datetime(2027, 1, 15, 12, tzinfo=UTC)


def allow(new: Record, replaced: Sequence[Record]) -> None:
    pass


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.records: list[Record] = []
        self._ids = count(1)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, *names: str, permit: Permit = allow) -> ImportPlan:
        reading = read_sources([self.root / name for name in names], self.root)
        plan = plan_import(
            reading.drafts,
            self.records,
            actor="human:ada",
            now=NOW,
            new_id=lambda _: f"m{next(self._ids)}",
            permit=permit,
            files=reading.files,
        )
        replaced = {id for record in plan.records for id in record.supersedes}
        stored = [replace(r, status="superseded") if r.id in replaced else r for r in self.records]
        self.records = stored + plan.records
        return replace(plan, problems=reading.problems + plan.problems)

    def take(self, name: str, content: str | bytes) -> ImportPlan:
        self.write(name, content)
        return self.run(name)

    def read(self, name: str, content: str | bytes) -> list[Record]:
        plan = self.take(name, content)
        assert plan.problems == []
        return plan.records

    def texts(self, name: str, content: str | bytes) -> list[str]:
        return [record.text for record in self.read(name, content)]

    def change(self, id: str, **changes: Any) -> None:
        self.records = [replace(r, **changes) if r.id == id else r for r in self.records]

    def standing(self) -> list[str]:
        return [record.text for record in self.records if record.status in STANDING]

"""Photograph every view of a made-up shop's memory: `python -m tests.web.screenshots FOLDER`."""

import itertools
import os
import random
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gitmem.web.api import PageMemory
from tests.web.serving import chromium, served

START = datetime(2026, 1, 5, 9, 30, tzinfo=UTC)
FILES = (
    *("src/billing/tax.py", "src/billing/pdf/render.py", "src/api/orders.py", "web/cart.ts"),
    "web/packages/checkout/src/components/payment/methods/Card.tsx",
)
MEMORIES = [
    ("Never commit customer data, not even in fixtures.", {"tier": "constitutional"}),
    ("Amounts are integer cents, never floats.", {"kind": "rule", "paths": "src/billing/**"}),
    ("Invoices use `DejaVu Sans`: other fonts lack the ₹ sign.", {"paths": "src/billing/pdf/**"}),
    ("Every endpoint takes an `Idempotency-Key` header.", {"kind": "rule", "paths": "src/api/**"}),
    ("The cart keeps its state in the URL.", {"paths": "web/**", "topic": "frontend"}),
    ("The old admin needs Node 16.", {"paths": "admin/**", "topic": "frontend"}),
    ("Run `make migrate` on staging first.", {"kind": "lesson", "when": "deploy"}),
    ("Start the mail catcher before the suite.", {"kind": "lesson", "when": "test"}),
    ("Use pnpm, not npm.", {"kind": "decision", "topic": "frontend"}),
    ("Search reindexes at 03:00 UTC.", {"topic": "search"}),
    ("Thumbnails are cached for a week.", {"topic": "storage"}),
    ("The payment sandbox rejects totals over 5,000.", {"topic": "billing"}),
]


class Shop:
    def __init__(self, folder):
        self.now = START
        for name in FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        subprocess.run(["git", "-C", folder, "add", "."], check=True)
        self.person, self.agent = (
            PageMemory(folder, actor=actor, clock=lambda: self.now)
            for actor in ("human:sample-user", "agent:sample-agent")
        )
        self.person.init()

    def work_for_twelve_weeks(self):
        person, agent, chance = self.person, self.agent, random.Random(1)
        first = person.remember(
            "Keep sessions in Redis: it is fast.", kind="decision", topic="storage"
        ).id
        broken = person.remember("Never force-push a release branch.", kind="regression").id
        flaky = agent.remember("The staging database is at `db-old.internal`.").id
        ids = []
        for week, (text, fields) in enumerate(MEMORIES):
            self.now = START + timedelta(weeks=week)
            ids.append((agent if week % 4 > 1 else person).remember(text, **fields).id)
            for _ in range(2 + week // 2 + chance.randrange(3)):
                is_good = chance.random() < 0.55 + week / 25
                agent.outcome("good" if is_good else "unhelpful", chance.choice(ids))
            for _ in range({1: 2, 2: 3, 4: 2, 5: 1, 8: 1}.get(week, 0)):
                guard = agent.resolve(broken, "recurred", why="It was forced again.").guard
                if guard:
                    person.decline(guard, why="The forge should enforce this.")
            if week in (0, 3, 6):
                agent.outcome("bad", flaky, why="The connection was refused.")
                if week < 6:
                    person.revalidate(flaky, why="The host is up again.")
            if week == 4:
                person.outcome("bad", first, why="A failover logged every customer out.")
                self.sessions = person.remember(
                    "Keep sessions in Postgres: they must survive a failover.",
                    supersedes=first,
                    why="Losing carts costs more than 4 ms a request.",
                ).id
            sure = chance.choice([0.3, 0.6, 0.9])
            guess = agent.remember(
                f"Sprint {week + 1} ships on time.",
                kind="prediction",
                fields={"confidence": sure, "due": "7d", "uncertain": "reviews"},
            )
            agent.resolve(guess.id, "right" if chance.random() < sure else "wrong", why="Seen.")
            person.eval()
        return ids

    def leave_work_for_a_person(self, ids):
        person, agent = self.person, self.agent
        person.pin(ids[1], why="Rounding errors reached invoices twice.")
        agent.edit(
            ids[1],
            "Amounts are integer minor units with a currency code, never floats.",
            why="The yen has no cents. Two tests in test_tax.py failed once JPY orders were added.",
        )
        self.now += timedelta(minutes=5)
        agent.remember(
            "Keep sessions in Postgres, and delete them after 30 idle days.",
            supersedes=self.sessions,
            why="The sessions table has 41 million rows, and 93% were last used over 30 days ago.",
        )
        agent.remember(
            "Reset the fixtures in `tests/__init__.py` first:\n\n"
            "    docker compose exec db psql --set ON_ERROR_STOP=1 --file scripts/reset.sql",
            kind="lesson",
            fields={"trouble": "The suite saw last week's orders.", "fix": "Reset the database."},
        )
        person.remember("המחירים ב-checkout כוללים מע״מ.", topic="billing")
        person.remember("The orders API listens on port 8080.")
        agent.remember("The orders API listens on port 9090.")
        self.now += timedelta(days=1)
        person.run("nightly")


def photograph(browser, memory, pages, folder):
    """Each of `pages` is a path, and any keys to press there."""
    sizes = {"wide": (1280, 860), "medium": (840, 800), "narrow": (360, 800)}
    with served(memory) as site:
        for scheme, size in itertools.product(("light", "dark"), sizes):
            width, height = sizes[size]
            page = browser.new_page(
                color_scheme=scheme, viewport={"width": width, "height": height}
            )
            page.on("console", lambda message: print(message.text))
            for name, steps in pages.items():
                path, *keys = steps.split()
                page.goto(site.link_to(path))
                for key in keys:
                    page.keyboard.press(key)
                    page.wait_for_timeout(500)  # a key that opens a form waits for more typing
                if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                    print(f"{name} overflows when {size}")
                page.evaluate("scrollTo(0, 0)")  # or what is fixed would float in mid-page
                page.screenshot(path=folder / f"{name}-{scheme}-{size}.png", full_page=True)
            page.close()


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        os.environ["GITMEM_USER_STORE"] = str(Path(scratch, "user.git"))
        os.environ["GITMEM_DATA_DIR"] = str(Path(scratch, "data"))
        shop = Shop(Path(scratch, "sample-shop"))
        photograph(browser, shop.person, {"empty": "/"}, folder)
        shop.leave_work_for_a_person(shop.work_for_twelve_weeks())
        pages = {
            "review": "/",
            "rewording": "/ e",
            "browse": "/browse",
            "reporting": "/browse?kind=decision j o",
            "past": "/browse?as_of=2026-01-20",
            "error": "/why?q=0123456789",
            "search": "/browse?q=where+are+sessions+kept",
            "lately": "/why",
            "why": f"/why?q={shop.sessions}",
            "loads": "/loads?path=src/billing/tax.py&about=Node",
            "learning": "/learning",
        }
        photograph(browser, shop.person, pages, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

import re
from contextlib import closing

import pytest

from gitmem.web.api import PageMemory
from tests.web.serving import CHROMIUM, chromium, served
from tests.web.visiting import Visitor

_AN_EARLIER_ICON = r"http://127\.0\.0\.1:\d+/static/icon\.svg"
# A test that looks before the answer has come must fail every time, not only on a busy machine.
_SLOW_ANSWERS = """
const fetchNow = fetch;
fetch = (...request) => new Promise((go) => setTimeout(go, 100)).then(() => fetchNow(...request));
"""


@pytest.fixture
def site(repo):
    with PageMemory(repo.path) as memory, served(memory) as site:
        yield site


# Not for the session: Playwright keeps an event loop running, and other tests start their own.
@pytest.fixture(scope="package")
def tab():
    """One for all tests, since a new one costs a second. Each test has its own origin."""
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH; on Debian, install the package `chromium`")
    with chromium() as browser:
        tab = browser.new_page()
        tab.add_init_script(_SLOW_ANSWERS)
        yield tab


@pytest.fixture
def visitor(tab, site):
    """Every test also shows that nothing left the page's origin, and that no script failed."""
    with closing(Visitor(tab, site)) as visitor:
        yield visitor
    elsewhere = [url for url in visitor.requests if not url.startswith(f"{site.origin}/")]
    # The browser may fetch the icon of the last test's page late.
    assert [url for url in elsewhere if not re.fullmatch(_AN_EARLIER_ICON, url)] == []
    assert visitor.faults == []

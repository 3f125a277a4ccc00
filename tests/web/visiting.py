"""A person at the page, in a real browser."""

from playwright.sync_api import expect

# Only a failing test waits this long.
_PATIENCE_MS = 30_000
expect.set_options(timeout=_PATIENCE_MS)


class Visitor:
    def __init__(self, page, site):
        self.page, self.find, self.site = page, page.locator, site
        self.requests, self.faults = [], []
        self._listeners = {
            "request": lambda request: self.requests.append(request.url),
            "pageerror": lambda error: self.faults.append(error.message),
            "dialog": lambda dialog: (self.faults.append("a dialog"), dialog.dismiss()),
            "console": self._note_violation,
        }
        for event, listener in self._listeners.items():
            page.on(event, listener)
        page.set_viewport_size({"width": 900, "height": 600})
        page.emulate_media(color_scheme="light")

    def close(self):
        self.waits()
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def open(self, path="/"):
        self.page.goto(self.site.link_to(path))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def write(self, text):
        self.page.keyboard.insert_text(text)

    def types(self, text):
        """Key by key, wherever the focus is."""
        self.page.keyboard.type(text, delay=20)

    def rests(self):
        """Long enough for a key that decides to have done so, and for typing to count as over."""
        self.page.wait_for_timeout(1100)
        self.waits()

    def waits(self):
        """The page that is being replaced may show the same item or words as the next one."""
        expect(self.find("body")).not_to_have_attribute("aria-busy", "true")

    def sees(self, text, where="main"):
        self.waits()
        expect(self.find(where)).to_contain_text(text)

    def is_told(self, text):
        """The message comes last, once the page shows what the act has changed."""
        self.sees(text, "#toast")
        self.find("#toast-text").evaluate("text => text.textContent = ''")

    def is_at(self, name):
        self.waits()
        expect(self.find(".current")).to_have_attribute("data-item", name)

    def items(self, where="main"):
        self.waits()
        found = self.find(f"{where} [data-item]")
        return found.evaluate_all("items => items.map(item => item.dataset.item)")

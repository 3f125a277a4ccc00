// Single keys as commands. Words that miss their field must never decide anything.

import { current, isOnScreen, select } from "./items.js";
import { focusField, openPanel } from "./panels.js";

// A key that decides waits this long, in case it is the first letter of a word.
const DOUBT_MS = 300;
// After a key that is no command, the person is taken to be typing until they pause this long.
const TYPING_MS = 1000;

export class Keys {
  #early = [];
  #typingUntil = 0;
  #doubted = null;

  // `commands` maps a key to `{ run, decides }`.
  constructor(commands, isBusy) {
    this.commands = commands;
    this.isBusy = isBusy;
  }

  #commandFor(key) {
    const buttons = [...(current()?.querySelectorAll("[data-key]") ?? []), ...document.querySelectorAll("[data-page-key]")];
    const button = buttons.find(({ dataset }) => (dataset.key ?? dataset.pageKey) === key);
    if (!button) return this.commands[key];
    const item = button.closest("[data-item]");
    const decides = Boolean(button.form);
    if (decides && !isOnScreen(button) && !isOnScreen(item.firstElementChild)) return { run: () => select(item) };
    return { run: () => button.click(), decides };
  }

  #ignore() {
    this.#typingUntil = performance.now() + TYPING_MS;
  }

  #stopDoubting(isMeant) {
    const doubted = this.#doubted;
    this.#doubted = null;
    clearTimeout(doubted?.timer);
    if (isMeant) doubted?.run();
  }

  // `isEarly` if it was pressed before the page that it would act on had come.
  press(key, { isEarly = false } = {}) {
    if (this.#doubted) {
      const next = this.#commandFor(key);
      this.#stopDoubting(next && !next.decides);
      if (!this.isBusy()) return this.#ignore();
    }
    if (this.isBusy()) return this.#early.push(key);
    if (openPanel()) {
      const field = focusField(openPanel());
      field.value += key;
      return field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    const command = this.#commandFor(key);
    if (!command || performance.now() < this.#typingUntil || (command.decides && isEarly)) this.#ignore();
    else if (command.decides) this.#doubted = { run: command.run, timer: setTimeout(() => this.#stopDoubting(true), DOUBT_MS) };
    else command.run();
  }

  get isInUse() {
    return Boolean(this.#doubted) || performance.now() < this.#typingUntil;
  }

  // Call this when the page is ready again.
  catchUp() {
    for (const key of this.#early.splice(0)) this.press(key, { isEarly: true });
  }

  forget() {
    if (this.#early.splice(0).length) this.#ignore();
    this.#stopDoubting(false);
  }
}

// Links, forms and keys. The server draws every page, and this only swaps it in.

import { closePanels, current, items, mark, move, select, togglePanel } from "./items.js";
import { getPage, post, takeTokenFromLink } from "./requests.js";

const TYPING_PAUSE_MS = 120;
const byId = (id) => document.getElementById(id);
const undoable = [];
let newestLoad = 0;
let isActing = false;

function toast(message, { isError = false } = {}) {
  byId("toast").hidden = false;
  byId("toast").classList.toggle("error", isError);
  byId("toast-text").textContent = message;
  byId("undo").hidden = isError || !undoable.length;
}

// False if it failed, or a later load has overtaken it.
async function load(url, part = "page") {
  const turn = ++newestLoad;
  document.body.ariaBusy = "true";
  try {
    const page = await getPage(url);
    if (turn !== newestLoad) return false;
    const id = page.getElementById(part) ? part : "page";
    byId(id).replaceWith(page.getElementById(id));
    document.title = page.title;
    return true;
  } catch (error) {
    toast(error.message, { isError: true });
    return false;
  } finally {
    if (turn === newestLoad) document.body.ariaBusy = null;
  }
}

function arrive() {
  byId("main")?.focus({ preventScroll: true });
  scrollTo(0, 0);
  const named = location.hash ? byId(location.hash.slice(1)) : null;
  named?.scrollIntoView();
  if (location.pathname === "/") select(named ?? items()[0], { scroll: false });
}

async function go(url) {
  if (!(await load(url))) return;
  history.pushState(null, "", url);
  arrive();
}

// Stay on the item that was acted on, or on the one that took its place.
async function refresh(name) {
  const place = items().indexOf(current());
  if (!(await load(location.href))) return;
  const all = items();
  select(all.find((item) => item.dataset.item === name) ?? all[Math.min(place, all.length - 1)]);
}

// One at a time: a key that is pressed twice must not settle a card that nobody has seen.
async function act(url, fields, name, onDone) {
  if (isActing) return;
  isActing = true;
  document.body.ariaBusy = "true";
  try {
    const done = await post(url, fields);
    onDone(done);
    await refresh(name);
    toast(done.message);
  } catch (error) {
    const hasDraft = document.querySelector("[data-panel]:not([hidden]) textarea");
    if (error.isConflict && !hasDraft) await refresh(name);
    toast(error.message, { isError: true });
  } finally {
    isActing = false;
    document.body.ariaBusy = null;
  }
}

function undo() {
  if (isActing) return;
  // Taken off even if it is refused, or it would block those before it.
  const last = undoable.pop();
  if (last) act("/do/undo", { commit: last.commit }, last.name, () => {});
  else toast("There is nothing to undo here. Any commit can be taken back under Why.");
}

function addressOf(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return form.action + (query.size ? `?${query}` : "");
}

// The server works on one search at a time, so none is sent while another is under way.
let typingTimer;
let searching = Promise.resolve();
function searchSoon(form, thenSelect = false) {
  clearTimeout(typingTimer);
  const timer = (typingTimer = setTimeout(() => {
    searching = searching.then(async () => {
      if (timer !== typingTimer || !form.isConnected) return;
      const url = addressOf(form);
      if (!(await load(url, "results"))) return;
      history.replaceState(null, "", url);
      if (thenSelect && timer === typingTimer) select(items()[0]);
    });
  }, TYPING_PAUSE_MS));
}

function onSubmit(event) {
  event.preventDefault();
  const form = event.target;
  if (form.method === "post") {
    const name = form.closest("[data-item]").dataset.item;
    act(form.action, new FormData(form), name, ({ commit }) => commit && undoable.push({ commit, name }));
  } else if (form.matches("[data-live]")) searchSoon(form, true);
  else go(addressOf(form));
}

function onClick(event) {
  const target = event.target.closest("a, button");
  if (!target) return;
  if (target.matches("[data-opens]")) togglePanel(target);
  else if (target.matches("[data-closes]")) leavePanel();
  else if (target.id === "undo") undo();
  else if (target.id === "toast-close") byId("toast").hidden = true;
  else if (target.matches(".skip")) {
    event.preventDefault();
    byId("main").focus();
  } else if (target.matches("a[href^='/']") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(target.href);
  }
}

function leavePanel() {
  closePanels();
  select(current() ?? items()[0], { scroll: false });
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  u: undo,
  w: () => current()?.querySelector(".meta a.id")?.click(),
  "/": () => document.querySelector("[type=search]")?.focus(),
};

function onKey(event) {
  const { key, target } = event;
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  const repeatsAnAct = event.repeat && !"jk".includes(key);
  if (key === "Escape") {
    if (target.matches("[type=search]")) event.preventDefault(); // it would clear the query
    leavePanel();
  } else if (key === "Enter" && (isChord || target.matches("[data-live] input"))) {
    // A form with several fields and no button is not submitted by Enter alone.
    target.closest("form")?.requestSubmit();
  } else if (!(isChord || repeatsAnAct || isActing || target.matches("input, textarea, select"))) {
    const buttons = [...(current()?.querySelectorAll("[data-key]") ?? []), ...document.querySelectorAll("[data-page-key]")];
    const button = buttons.find(({ dataset }) => (dataset.key ?? dataset.pageKey) === key);
    const action = button ? () => button.click() : KEYS[key];
    if (action) {
      event.preventDefault();
      action();
    }
  }
}

document.addEventListener("submit", onSubmit);
document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
document.addEventListener("input", ({ target }) => target.form?.matches("[data-live]") && searchSoon(target.form));
document.addEventListener("focusin", ({ target }) => {
  const item = target.closest("[data-item]");
  if (item) mark(item);
});
addEventListener("popstate", async () => (await load(location.href)) && arrive());

takeTokenFromLink();
if (byId("locked")) await load(location.href);
arrive();

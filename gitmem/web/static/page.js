// Links, forms and keys. The server draws every page, and this only swaps it in.

import { current, items, mark, neighbour, select } from "./items.js";
import { Keys } from "./keys.js";
import { closePanels, keepDraft, onInput, openPanel, stopPlanning, togglePanel } from "./panels.js";
import { getPage, post, takeTokenFromLink } from "./requests.js";

const TYPING_PAUSE_MS = 120;
const byId = (id) => document.getElementById(id);
const openCard = () => document.querySelector("[data-is-open]");
const inboxAt = (name) => (name ? `/?${new URLSearchParams({ item: name })}` : "/");
const undoable = [];
let newestLoad = 0;
let isActing = false;

const keys = new Keys(
  {
    j: { run: () => moveTo(neighbour(1)) },
    k: { run: () => moveTo(neighbour(-1)) },
    u: { run: undo, decides: true },
    w: { run: () => current()?.querySelector(".meta a.id")?.click() },
    "/": { run: () => document.querySelector("[type=search]")?.focus() },
  },
  () => isActing,
);

function toast(message, { isError = false } = {}) {
  byId("toast").hidden = false;
  byId("toast").classList.toggle("error", isError);
  byId("toast-text").textContent = message;
  byId("undo").hidden = isError || !undoable.length;
  byId("undo-text").textContent = `Undo: ${undoable.at(-1)?.label}`;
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
    if (turn === newestLoad && !isActing) document.body.ariaBusy = null;
  }
}

// One thing at a time. Keys that are pressed meanwhile wait for the page that follows.
async function alone(work) {
  if (isActing) return;
  isActing = true;
  document.body.ariaBusy = "true";
  try {
    await work();
  } finally {
    isActing = false;
    document.body.ariaBusy = null;
    keys.catchUp();
  }
}

function notePlace() {
  const name = openCard()?.dataset.item;
  history.replaceState({ top: scrollY, name: current()?.dataset.item }, "", name ? inboxAt(name) : location.href);
}

function arrive() {
  const { top = 0, name } = history.state ?? {};
  byId("main")?.focus({ preventScroll: true });
  scrollTo(0, top);
  if (!history.state && location.hash) byId(location.hash.slice(1))?.scrollIntoView();
  select(openCard() ?? items().find((item) => item.dataset.item === name), { scroll: !history.state });
}

async function go(url) {
  notePlace();
  if (!(await load(url))) return;
  history.pushState(null, "", url);
  arrive();
}

// Load this view again, at the named item or else at the one that took its place.
async function refresh(name) {
  const place = items().indexOf(current());
  const isInbox = location.pathname === "/";
  if (!(await load(isInbox ? inboxAt(name) : location.href))) return;
  const all = items();
  select(openCard() ?? all.find((item) => item.dataset.item === name) ?? all[Math.min(place, all.length - 1)]);
  if (isInbox) notePlace();
}

function moveTo(item) {
  if (item?.matches(".row")) alone(() => refresh(item.dataset.item));
  else select(item);
}

// What was on screen is out of date, so it is shown anew with the draft.
async function recover(error, name) {
  const restoreDraft = keepDraft();
  keys.forget();
  if (error.isOutOfDate) {
    await refresh(name);
    restoreDraft();
  }
  toast(error.message, { isError: true });
}

function give(form) {
  const item = form.closest("[data-item]");
  const name = item.dataset.item;
  const next = openCard() ? (neighbour(1) ?? neighbour(-1))?.dataset.item : name;
  return alone(async () => {
    stopPlanning();
    select(item, { scroll: false });
    try {
      const { commit, message } = await post(form.action, new FormData(form));
      if (commit) undoable.push({ commit, name, label: `${form.dataset.label} “${item.dataset.summary}”` });
      await refresh(next);
      toast(message);
    } catch (error) {
      await recover(error, name);
    }
  });
}

function undo() {
  return alone(async () => {
    // Taken off even if it is refused, or it would block those before it.
    const last = undoable.pop();
    if (!last) return toast("There is nothing to undo here. Any commit can be taken back under Why.");
    try {
      const { message } = await post("/do/verdict", { id: last.commit, verdict: "undo" });
      await refresh(last.name);
      toast(message);
    } catch (error) {
      await recover(error, current()?.dataset.item);
    }
  });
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
  if (form.method === "post") give(form);
  else if (form.matches("[data-live]")) searchSoon(form, true);
  else go(addressOf(form));
}

function onClick(event) {
  const target = event.target.closest("a, button");
  if (!target) return;
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey);
  // The second click of a double click would land on the card that comes next.
  if (event.detail > 1 && target.form?.method === "post") return event.preventDefault();
  if (target.matches("[data-opens]")) togglePanel(target);
  else if (target.matches("[data-closes]")) leavePanel();
  else if (target.id === "undo") undo();
  else if (target.id === "toast-close") byId("toast").hidden = true;
  else if (target.matches(".skip")) {
    event.preventDefault();
    byId("main").focus();
  } else if (target.matches("a[href^='/']") && isPlain) {
    event.preventDefault();
    if (target.matches(".row")) moveTo(target);
    else go(target.href);
  }
}

function leavePanel() {
  stopPlanning();
  closePanels();
  select(current() ?? items()[0], { scroll: false });
}

function onKey(event) {
  const { key, target } = event;
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  if (key === "Escape") {
    if (target.matches("[type=search]")) event.preventDefault(); // it would clear the query
    keys.forget();
    leavePanel();
  } else if (key === "Enter" && (isChord || target.matches("[data-live] input"))) {
    // A form with several fields and no button is not submitted by Enter alone.
    target.closest("form")?.requestSubmit();
  } else if (key.length === 1 && !isChord && !target.matches("input, textarea, select")) {
    // A space scrolls the page or presses a button, unless it is part of some words.
    if (key === " " && !(openPanel() || isActing || keys.isInUse)) return;
    event.preventDefault();
    if (!event.repeat || "jk".includes(key)) keys.press(key);
  }
}

document.addEventListener("submit", onSubmit);
document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
document.addEventListener("input", ({ target }) => {
  if (target.form?.matches("[data-live]")) searchSoon(target.form);
  else if (target.form?.matches("[data-panel]")) onInput(target);
});
document.addEventListener("planfailed", ({ target, detail }) => {
  alone(() => recover(detail, target.closest("[data-item]").dataset.item));
});
document.addEventListener("focusin", ({ target }) => {
  const item = target.closest("[data-item]");
  if (item && !item.matches(".row")) mark(item);
});
addEventListener("popstate", async () => (await load(location.href)) && arrive());

history.scrollRestoration = "manual";
takeTokenFromLink();
if (byId("locked")) await load(location.href);
arrive();

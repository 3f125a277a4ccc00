// The form of a verdict: what it would do, and the draft in it.

import { post } from "./requests.js";

const TYPING_PAUSE_MS = 250;
let planTimer;
let newestPlan = 0;

export const openPanel = () => document.querySelector("[data-panel]:not([hidden])");
const typedFields = (panel) => [...panel.querySelectorAll("textarea, input:not([type=hidden])")];

export function closePanels() {
  for (const panel of document.querySelectorAll("[data-panel]")) panel.hidden = true;
  for (const button of document.querySelectorAll("[aria-expanded]")) button.ariaExpanded = "false";
}

// The field that was last typed in, or else the first that takes text.
export function focusField(panel) {
  const field = panel.querySelector("[data-was-typed-in]") ?? typedFields(panel).find(({ type }) => type !== "radio");
  field.focus({ preventScroll: true });
  field.selectionStart = field.value.length;
  return field;
}

async function showPlan(panel) {
  const turn = ++newestPlan;
  panel.ariaBusy = "true";
  try {
    const { html, checksum } = await post("/do/plan", new FormData(panel));
    if (turn !== newestPlan) return;
    const box = panel.querySelector(".plan");
    box.innerHTML = html;
    panel.elements.seen.value = checksum;
    const isUntouched = typedFields(panel).every((field) => field.value === field.defaultValue && !field.checked);
    // A form that has only just opened should not complain of what is still missing.
    if (isUntouched && typedFields(panel).length > 1) box.querySelector(".obstacle")?.remove();
    if (!panel.hidden) panel.scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (turn === newestPlan && !panel.hidden) panel.dispatchEvent(new CustomEvent("planfailed", { bubbles: true, detail: error }));
  } finally {
    if (turn === newestPlan) panel.ariaBusy = null;
  }
}

// A plan that arrives after the form was sent has not been seen.
export function stopPlanning() {
  clearTimeout(planTimer);
  newestPlan++;
  openPanel()?.removeAttribute("aria-busy");
}

export function onInput(field) {
  const panel = field.form;
  panel.querySelector("[data-was-typed-in]")?.removeAttribute("data-was-typed-in");
  if (field.type !== "radio") field.dataset.wasTypedIn = "";
  if (field.name === "why") return;
  stopPlanning();
  // The plan on screen is for other words. Until the new one shows, only a plain verdict passes.
  panel.elements.seen.value = panel.elements.seen.value.split("-")[0];
  panel.ariaBusy = "true";
  planTimer = setTimeout(() => showPlan(panel), TYPING_PAUSE_MS);
}

export function togglePanel(button, draft = []) {
  const panel = button.closest("[data-item]").querySelector(`[data-panel="${button.dataset.opens}"]`);
  const wasOpen = !panel.hidden;
  stopPlanning();
  closePanels();
  if (wasOpen) return;
  for (const [name, value] of draft) if (panel.elements[name]) panel.elements[name].value = value;
  panel.hidden = false;
  button.ariaExpanded = "true";
  focusField(panel);
  panel.scrollIntoView({ block: "nearest" });
  showPlan(panel);
}

// Returns a function that puts the open form, with what was typed in it, into a new page.
export function keepDraft() {
  const panel = openPanel();
  if (!panel) return () => {};
  const typed = typedFields(panel).filter((field) => (field.type === "radio" ? field.checked : field.value !== field.defaultValue));
  const draft = typed.map(({ name, value }) => [name, value]);
  const item = CSS.escape(panel.closest("[data-item]").dataset.item);
  return () => {
    const button = document.querySelector(`[data-item="${item}"] [data-opens="${panel.dataset.panel}"]`);
    if (button) togglePanel(button, draft);
  };
}

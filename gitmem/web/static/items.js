// The card or row that the keys act on, and the forms that open inside it.

export const items = () => [...document.querySelectorAll("[data-item]")];
export const current = () => document.querySelector("[data-item].current");

export function mark(item) {
  current()?.classList.remove("current");
  item?.classList.add("current");
}

export function select(item, { scroll = true } = {}) {
  if (!item) return;
  mark(item);
  item.focus({ preventScroll: true });
  if (scroll) item.scrollIntoView({ block: "nearest" });
}

export function move(steps) {
  const all = items();
  select(current() ? all[all.indexOf(current()) + steps] : all[0]);
}

export function closePanels() {
  for (const panel of document.querySelectorAll("[data-panel]")) panel.hidden = true;
  for (const button of document.querySelectorAll("[aria-expanded]")) button.ariaExpanded = "false";
}

export function togglePanel(button) {
  const item = button.closest("[data-item]");
  const panel = item.querySelector(`[data-panel="${button.dataset.opens}"]`);
  const wasOpen = !panel.hidden;
  closePanels();
  if (wasOpen) return;
  panel.hidden = false;
  button.ariaExpanded = "true";
  const field = panel.querySelector("textarea, input:not([type=hidden])");
  field.focus({ preventScroll: true });
  if (field.matches("textarea")) field.selectionStart = field.value.length;
  panel.scrollIntoView({ block: "nearest" });
}

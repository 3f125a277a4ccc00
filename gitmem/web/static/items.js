// The card or row that the keys act on.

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

export function neighbour(steps) {
  const all = items();
  return current() ? all[all.indexOf(current()) + steps] : all[0];
}

export function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

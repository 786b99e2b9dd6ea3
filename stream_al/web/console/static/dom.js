// Elements are built from nodes, never from markup, so that users' text stays text.

export const byId = (id) => document.getElementById(id);

export const SETTLE_MS = 400; // A tap this soon after a change was meant for what was there before.
const TOUCH_MS = 3000;

const present = (value) => value !== null && value !== undefined && value !== false;

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(present));
  return element;
}

export const h = (tag, attributes = {}, ...children) =>
  dress(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const sources = new WeakMap();

// Shows one element for each item. An unchanged item keeps its element, so touch and focus are not lost.
// A changed one hands the focus to the new element with its `data-id`.
export function sync(parent, items, draw) {
  const old = new Map([...parent.children].map((child) => [sources.get(child), child]));
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const child = old.get(source) ?? draw(item);
    old.delete(source);
    sources.set(child, source);
    return child;
  });
  const focused = [...old.values()].find((child) => child.contains(document.activeElement));
  for (const child of old.values()) child.remove();
  wanted.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
  const successor = focused?.dataset.id && wanted.find((child) => child.dataset.id === focused.dataset.id);
  if (successor) (successor.querySelector("button") ?? successor).focus({ preventScroll: true });
}

export const button = (attributes, ...children) => h("button", { type: "button", ...attributes }, children);

// A button that a key can press too.
export function keyed(key, attributes, ...children) {
  const hint = key && h("kbd", { "aria-hidden": "true" }, key === "enter" ? "↵" : key.toUpperCase());
  return button({ "aria-keyshortcuts": key, ...attributes }, hint, children);
}

let settling = 0;

export const isSettling = () => settling > 0;

// Call it when something else has come to lie under the finger: the page takes no taps for a moment.
export async function settle() {
  document.body.classList.toggle("settling", ++settling > 0);
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  document.body.classList.toggle("settling", --settling > 0);
}

// For an element that can grow with its text, and so move the buttons beside it.
export function settleOnResize(element) {
  let former;
  new ResizeObserver(([{ contentRect: now }]) => {
    if (now.width === former?.width && now.height !== former.height) settle();
    former = now;
  }).observe(element);
}

let pointer = { path: [], until: 0 };
for (const type of ["pointerdown", "pointermove"])
  addEventListener(type, (event) => (pointer = { path: event.composedPath(), until: Date.now() + TOUCH_MS }));

export const forgetPointer = () => (pointer.until = 0);

// Whether a finger or a mouse has just been on the element. A list should then keep its order.
export const isPointedAt = (element) => Date.now() < pointer.until && pointer.path.includes(element);

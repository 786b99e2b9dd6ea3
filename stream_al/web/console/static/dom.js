// Elements are built from nodes, never from markup, so that users' text stays text.

export const byId = (id) => document.getElementById(id);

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
export function sync(parent, items, draw) {
  const old = new Map([...parent.children].map((child) => [sources.get(child), child]));
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const child = old.get(source) ?? draw(item);
    old.delete(source);
    sources.set(child, source);
    return child;
  });
  for (const child of old.values()) child.remove();
  wanted.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

// Choosing a line, where the address names none, or one that does not exist.

import { go } from "./address.js";
import { button, h, sync } from "./dom.js";
import { t } from "./words.js";

export function chooseLine(lines, title = t("lines.choose"), hint = null) {
  const line = ({ stream, open_requests: count }) =>
    button(
      { onclick: () => go({ line: stream }) },
      h("b", {}, stream),
      h("small", {}, t("lines.open", { count })),
    );
  return h(
    "div",
    { class: "panel full choose-line" },
    h("h2", {}, lines.length || hint ? title : t("lines.none")),
    h("p", { class: "muted" }, lines.length ? hint : t("lines.noneHint")),
    h("div", { class: "lines" }, lines.map(line)),
  );
}

// Takes the place of a tab.
export class UnknownLine {
  constructor(element) {
    this.element = element;
    element.removeAttribute("id");
  }

  async load({ line, lines }) {
    const draw = () => chooseLine(lines, t("lines.unknown", { line }), t("lines.unknownHint"));
    return () => sync(this.element, [lines.map(({ stream }) => stream)], draw);
  }
}

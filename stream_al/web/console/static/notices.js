// The footer's notices. It has room for two lines, and grows only for more.

import { troubleText } from "./api.js";
import { byId, h, settleOnResize, sync } from "./dom.js";
import { t } from "./words.js";

const SHOWN_MS = 10_000;
let timer;

settleOnResize(document.querySelector("footer"));

function write(element, text) {
  if (element.textContent !== text) element.textContent = text; // Else a screen reader would repeat it.
}

// What became of the latest action. It goes after a while, unless its mood is "good", "busy" or "lasting".
// `offer` is a button that stays as long as the notice.
export function say(text, mood = "", offer = null) {
  write(byId("note"), text);
  byId("note").className = mood;
  if (byId("offer").firstChild !== offer) byId("offer").replaceChildren(...(offer ? [offer] : []));
  clearTimeout(timer);
  if (text && !/good|busy|lasting/.test(mood)) timer = setTimeout(() => say(""), SHOWN_MS);
}

export const isSaid = (text) => byId("note").textContent === text;

// Why the page is not up to date, or null if it is.
export function showTrouble(error) {
  write(byId("trouble"), error ? t("trouble.stale", { cause: troubleText(error) }) : "");
  byId("trouble").title = error?.message ?? "";
  byId("trouble").hidden = !error;
}

// `underway` is work of the service that the page does not show yet.
export function showWarnings(warnings, underway) {
  const notices = [...warnings.map((text) => [text, "bad"]), ...underway.map((text) => [text, "underway"])];
  sync(byId("warnings"), notices, ([text, kind]) => h("p", { class: kind }, text));
}

// The footer's two notices. It has a fixed height, so that neither moves anything.

import { troubleText } from "./api.js";
import { byId } from "./dom.js";
import { t } from "./words.js";

const SHOWN_MS = 10_000;
let timer;

function write(element, text) {
  if (element.textContent !== text) element.textContent = text; // Else a screen reader would repeat it.
}

// What became of the latest action. It goes after a while, unless its mood is "good" or "busy".
export function say(text, mood = "") {
  write(byId("note"), text);
  byId("note").className = mood;
  clearTimeout(timer);
  if (text && !/good|busy/.test(mood)) timer = setTimeout(() => say(""), SHOWN_MS);
}

// Why the page is not up to date, or null if it is.
export function showTrouble(error) {
  write(byId("trouble"), error ? t("trouble.stale", { cause: troubleText(error) }) : "");
  byId("trouble").title = error?.message ?? "";
  byId("trouble").hidden = !error;
}

// The keyboard. A key presses a button of what is on top, under the same guards as a tap.

import { topDialog } from "./dialogs.js";
import { SETTLE_MS, isSettling } from "./dom.js";
import { say } from "./notices.js";
import { t } from "./words.js";

const STEPS = { arrowup: -1, arrowdown: 1 };

let last = {};

// `step(by)` moves in the tab's list, and returns whether there is one.
export function listenForKeys(step) {
  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase(); // Autofill sends events without one.
    if (!key || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = event.target.matches("input, select");
    if (Object.hasOwn(STEPS, key)) {
      if (!typing && !topDialog() && step(STEPS[key])) event.preventDefault();
    } else if (key === "enter" || key.length === 1) {
      const doubled = event.repeat || (key === last.key && event.timeStamp - last.at < SETTLE_MS);
      last = { key, at: event.timeStamp };
      if (!typing) press(event, key, doubled);
    }
  });
}

function press(event, key, doubled) {
  const scope = topDialog() ?? document;
  const focused = ["enter", " "].includes(key) && event.target.closest("button, a, summary");
  const control = focused || scope.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  const early = control
    ? control.closest("[inert], .card[aria-busy=true]") || (isSettling() && control.closest(".card"))
    : scope.querySelector("[inert]");
  if (!control && !early) return;
  if (doubled || early || !focused) event.preventDefault();
  if (doubled) return;
  if (early) say(t("keys.tooSoon"), "bad");
  else if (!focused) control.click();
}

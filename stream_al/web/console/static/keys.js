// The keyboard. A key presses a button of what is on top, under the same guards as a tap.

import { topDialog } from "./dialogs.js";
import { SETTLE_MS, isSettling } from "./dom.js";
import { say } from "./notices.js";
import { t } from "./words.js";

const STEPS = { arrowup: -1, arrowdown: 1 };

const PAUSE_MS = 500; // Beside a field for text, a key is a shortcut only if no other follows this soon.
const TYPING_MS = 1500; // Text that has no field goes on until the keys have rested this long.

let last = {};
let typingUntil = 0;
let held = null; // The shortcut that waits for a pause: { text, timer }.

// `step(by)` moves in the tab's list, and returns whether there is one.
export function listenForKeys(step) {
  addEventListener("pointerdown", () => {
 release();
 typingUntil = 0;
});
  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase(); // Autofill sends events without one.
    if (!key || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
    if (Object.hasOwn(STEPS, key)) {
      if (!typing && !topDialog() && step(STEPS[key])) event.preventDefault();
    } else if (key === "enter" || key.length === 1) {
      const doubled = event.repeat || (key === last.key && event.timeStamp - last.at < SETTLE_MS);
      last = { key, at: event.timeStamp };
      if (!typing && !typeInField(event, key, doubled)) press(event, key, doubled);
    }
  });
}

const shortcut = (scope, key) => scope.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);

// Returns the text of the shortcut that was waiting.
function release() {
  const text = held?.text ?? "";
  clearTimeout(held?.timer);
  held = null;
  return text;
}

// In a dialog with a field for free text, typing goes there, even if it begins like a shortcut ("24V supply").
function typeInField(event, key, doubled) {
  const field = topDialog()?.querySelector("[data-takes-typing]");
  if (!field || (!held && key === " ") || (doubled && !held)) return false;
  const begun = release();
  if (key === "enter") return false;
  const control = !begun && shortcut(topDialog(), key);
  if (control) {
    event.preventDefault();
    control.focus();
    held = { text: event.key, timer: setTimeout(() => release() && control.isConnected && control.click(), PAUSE_MS) };
  } else {
    field.focus();
    field.value = begun;
  }
  return true;
}

function press(event, key, doubled) {
  const scope = topDialog() ?? document;
  const focused = ["enter", " "].includes(key) && event.target.closest("button, a, summary, input");
  const control = focused || shortcut(scope, key);
  const early = control
    ? control.closest("[inert], .card[aria-busy=true]") || (isSettling() && control.closest(".card"))
    : scope.querySelector("[inert]");
  // A letter that is no shortcut begins a text, whose other letters and Enter must answer nothing.
  if (event.timeStamp < typingUntil || (!control && /^\p{L}$/u.test(key))) {
    typingUntil = event.timeStamp + TYPING_MS;
    event.preventDefault();
    if (control) say(t("keys.typing"), "bad");
    return;
  }
  if (!control && !early) return;
  if (doubled || early || !focused) event.preventDefault();
  if (doubled) return;
  if (early) say(t("keys.tooSoon"), "bad");
  else if (!focused) control.click();
}

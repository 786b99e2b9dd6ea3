// The keyboard. A key presses a button of what is on top, under the same guards as a tap.

import { topDialog } from "./dialogs.js";
import { SETTLE_MS, isSettling } from "./dom.js";
import { say } from "./notices.js";
import { t } from "./words.js";

const STEPS = { arrowup: -1, arrowdown: 1 };

const PAUSE_MS = 500; // A key that could begin a text is a shortcut only if no other follows this soon.
const TYPING_MS = 1500; // Text that has no field goes on until the keys have rested this long.
const LETTER = /^\p{L}$/u;

let last = {};
let typingUntil = 0;
let held = null; // The shortcut that waits for a pause: { text, control, timer }.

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
      pressHeld();
      if (!typing && !topDialog() && step(STEPS[key])) event.preventDefault();
    } else if (key === "enter" || key.length === 1) {
      const doubled = event.repeat || (key === last.key && event.timeStamp - last.at < SETTLE_MS);
      last = { key, at: event.timeStamp };
      if (typing) return;
      if (held && !textField()) {
        if (doubled) return event.preventDefault();
        if (/\d/.test(key)) pressHeld();
        else return refuseText(event, release());
      }
      if (!typeInField(event, key, doubled)) press(event, key, doubled);
    }
  });
}

const shortcut = (scope, key) => scope.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
const textField = () => topDialog()?.querySelector("[data-takes-typing]");

function hold(event, control) {
  event.preventDefault();
  held = { text: event.key, control, timer: setTimeout(pressHeld, PAUSE_MS) };
}

// Returns the shortcut that was waiting, or null.
function release() {
  const former = held;
  clearTimeout(held?.timer);
  held = null;
  return former;
}

function pressHeld() {
  const control = release()?.control;
  if (control?.isConnected) control.click();
}

// In a dialog with a field for free text, typing goes there, even if it begins like a shortcut ("24V supply").
function typeInField(event, key, doubled) {
  const field = textField();
  if (!field || (!held && (key === " " || doubled))) return false;
  const begun = release()?.text ?? "";
  if (key === "enter") return false;
  const control = !begun && shortcut(topDialog(), key);
  (control || field).focus();
  if (control) hold(event, control);
  else field.value = begun;
  return true;
}

// Text without a field: its other letters and its Enter must answer nothing.
function refuseText(event, hitShortcut) {
  typingUntil = event.timeStamp + TYPING_MS;
  event.preventDefault();
  if (hitShortcut) say(t("keys.typing"), "bad");
}

function press(event, key, doubled) {
  const scope = topDialog() ?? document;
  const focused = ["enter", " "].includes(key) && event.target.closest("button, a, summary, input");
  const control = focused || shortcut(scope, key);
  const early = control
    ? control.closest("[inert], .card[aria-busy=true]") || (isSettling() && control.closest(".card"))
    : scope.querySelector("[inert]");
  if (event.timeStamp < typingUntil || (!control && LETTER.test(key))) return refuseText(event, control);
  if (!control && !early) return;
  if (doubled || early || !focused) event.preventDefault();
  if (doubled || (focused && !early)) return;
  if (early) say(t("keys.tooSoon"), "bad");
  else if (LETTER.test(key) && key !== "n")
    hold(event, control); // N opens a field, so text may follow it.
  else control.click();
}

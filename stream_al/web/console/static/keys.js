// The keyboard. A key presses a button of what is on top, under the same guards as a tap.

import { topDialog } from "./dialogs.js";
import { SETTLE_MS, isSettling } from "./dom.js";
import { say } from "./notices.js";
import { t } from "./words.js";

const STEPS = { arrowup: -1, arrowdown: 1 };

// Any letter or digit could begin a text ("24V supply"), so it is a shortcut only if no other key follows.
const PAUSE_MS = 700;
const TYPING_MS = 1500; // Text that has no field goes on until the keys have rested this long.
const CORRECTIONS = ["backspace", "delete", "escape"];
const ACCENTS = ["dead", "process"]; // The character itself comes with a later key.

let last = {};
let typingUntil = 0;
let held = null; // The key that waits for a pause: { text, control, timer }.

// `step(by)` moves in the tab's list, and returns whether there is one.
export function listenForKeys(step) {
  addEventListener("pointerdown", () => {
    release();
    typingUntil = 0;
  });
  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase(); // Autofill sends events without one.
    const isCommand = event.metaKey || event.ctrlKey || event.altKey;
    if (!key || (isCommand && !event.getModifierState("AltGraph"))) return;
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
    if (Object.hasOwn(STEPS, key)) {
      pressHeld();
      if (!typing && !topDialog() && step(STEPS[key])) event.preventDefault();
    } else if (CORRECTIONS.includes(key)) release();
    else if (key === "enter" || ACCENTS.includes(key) || [...event.key].length === 1) {
      const doubled = event.repeat || (key === last.key && event.timeStamp - last.at < SETTLE_MS);
      last = { key, at: event.timeStamp };
      if (typing) return;
      if (held && !textField()) {
        if (doubled) return event.preventDefault();
        if (/\d/.test(key) && opensReasons(held.control)) pressHeld();
        else return refuseText(event, release());
      }
      if (!typeInField(event, key, doubled)) press(event, key, doubled);
    }
  });
}

const shortcut = (scope, key) => scope.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
const textField = () => topDialog()?.querySelector("[data-takes-typing]");
const opensReasons = (control) => control?.ariaHasPopup === "dialog"; // That saves nothing yet.

function hold(event, control) {
  event.preventDefault();
  control?.classList.add("held");
  held = { text: event.key, control, timer: setTimeout(pressHeld, PAUSE_MS) };
}

// Returns the key that was waiting, or null.
function release() {
  const former = held;
  clearTimeout(held?.timer);
  held?.control?.classList.remove("held");
  held = null;
  return former;
}

function pressHeld() {
  const control = release()?.control;
  if (control?.isConnected) control.click();
}

// In a dialog with a field for free text, typing goes there, even if it begins like a shortcut.
function typeInField(event, key, doubled) {
  const field = textField();
  if (!field || event.repeat || (!held && key === " ")) return false;
  const begun = release()?.text ?? "";
  if (key === "enter") return false;
  const control = !begun && shortcut(topDialog(), key);
  // The place's key once more is a slip, unless text follows.
  if (doubled && !begun) hold(event, null);
  else if (control) {
    control.focus();
    hold(event, control);
  } else {
    field.focus();
    field.value = begun;
  }
  return true;
}

// Text without a field: its other characters and its Enter must answer nothing.
function refuseText(event, hitShortcut) {
  typingUntil = event.timeStamp + TYPING_MS;
  event.preventDefault();
  if (hitShortcut) say(t("keys.typing"), "bad");
}

function press(event, key, doubled) {
  const scope = topDialog() ?? document;
  const isCharacter = !["enter", " "].includes(key);
  const focused = !isCharacter && event.target.closest("button, a, summary, input");
  const control = focused || shortcut(scope, key);
  const early = control
    ? control.closest("[inert], .card[aria-busy=true]") || (isSettling() && control.closest(".card"))
    : scope.querySelector("[inert]");
  if (event.timeStamp < typingUntil || (!control && isCharacter)) return refuseText(event, control);
  if (!control && !early) return;
  if (doubled || early || !focused) event.preventDefault();
  if (doubled || (focused && !early)) return;
  if (early) {
    say(t("keys.tooSoon"), "bad");
    if (isCharacter) typingUntil = event.timeStamp + PAUSE_MS;
  } else if (!isCharacter || (opensReasons(control) && /\d/.test(key))) control.click();
  else hold(event, control);
}

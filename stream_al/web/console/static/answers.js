// Sending labels, undoing them, and saying truthfully what became of them.

import { get, post, same } from "./api.js";
import { byId, h, sync } from "./dom.js";
import { when } from "./words.js";

const REMEMBERED = 50;

export function say(text, mood = "") {
  byId("note").textContent = text;
  byId("note").className = mood;
}

const quoted = (label) => (label === null ? "can’t tell" : `“${label}”`);

export class Answers {
  #given = []; // For undo, oldest first.
  #watched = []; // Labels from this page that the service may yet refuse.
  #refused = [];
  #known = new Set(); // Refusals seen before: they are not about a label that was sent since.
  #busy = false;

  get busy() {
    return this.#busy;
  }

  // Resolves to whether the label was saved.
  async give(item, label) {
    if (!(await this.#send(item, label))) return false;
    this.#given = [...this.#given, { item, label }].slice(-REMEMBERED);
    byId("undo").disabled = false;
    say(`✓ Saved: ${quoted(label)} for ${item.stream}, ${when(item.timestamp)}`, "good");
    return true;
  }

  // Puts back the label that stood before. Resolves to the case as it was then, or to null.
  async undo() {
    const { item, label } = this.#given.at(-1) ?? {};
    const before = item?.source === "human" ? item.label : null;
    if (!item || !(await this.#send(item, before, item.labeller))) return null;
    this.#given.pop();
    byId("undo").disabled = !this.#given.length;
    say(`Undone: ${quoted(label)} for ${item.stream}, ${when(item.timestamp)}`);
    return item;
  }

  async #send({ stream, id, timestamp }, label, labeller = byId("labeller").value.trim() || null) {
    if (this.#busy) return false;
    this.#busy = true;
    document.body.ariaBusy = "true";
    say("Saving…");
    try {
      await post("labels", { stream, id, label, labeller });
      const others = this.#watched.filter((other) => !same(other, { stream, id }));
      this.#watched = [...others, { stream, id, timestamp, label }].slice(-REMEMBERED);
      return true;
    } catch (error) {
      say(`✕ Not saved: ${error.message}`, "bad");
      return false;
    } finally {
      this.#busy = false;
      document.body.ariaBusy = "false";
    }
  }

  async checkRefusals() {
    const refusals = await get("refusals");
    const fresh = refusals.filter((refusal) => !this.#known.has(JSON.stringify(refusal)));
    if (this.#busy) return; // The label on its way is not watched yet.
    this.#known = new Set(refusals.map((refusal) => JSON.stringify(refusal)));
    for (const refusal of fresh) {
      const mine = this.#watched.find((sent) => same(sent, refusal) && sent.label === refusal.label);
      if (!mine) continue;
      this.#watched = this.#watched.filter((sent) => sent !== mine);
      this.#refused.push(
        `Not accepted: ${quoted(mine.label)} for ${mine.stream}, ${when(mine.timestamp)}: ${refusal.detail}`,
      );
      say("✕ The service did not accept an answer", "bad");
    }
    this.#showRefusals();
  }

  #showRefusals() {
    const dismiss = (text) => {
      this.#refused = this.#refused.filter((other) => other !== text);
      this.#showRefusals();
    };
    sync(byId("refusals"), [...new Set(this.#refused)], (text) =>
      h(
        "p",
        { class: "alert" },
        h("span", {}, text),
        h("button", { type: "button", onclick: () => dismiss(text) }, "Dismiss"),
      ),
    );
  }
}

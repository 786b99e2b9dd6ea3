// Sending labels, undoing them, and showing whether they were saved.

import { get, getQuestion, post, same } from "./api.js";
import { byId, h, sync } from "./dom.js";
import { author, fold, when } from "./words.js";

const REMEMBERED = 50;

export function say(text, mood = "") {
  byId("note").textContent = text;
  byId("note").className = mood;
}

const quoted = (label) => (label === null ? "can’t tell" : `“${label}”`);
const standing = (item) => (item.source === "human" ? item.label : null);
const ownName = () => byId("labeller").value.trim() || null;

// Why an answer cannot be undone without overwriting another, or null if it is still the current one.
function obstacle({ label, labeller }, now) {
  if (!now) return "the console no longer holds this case";
  if (standing(now) === null) return label === null ? null : "it no longer stands";
  if (fold(now.label) === fold(label) && fold(now.labeller) === fold(labeller)) return null;
  return `${author(now)} has answered ${quoted(now.label)}`;
}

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
    const labeller = ownName();
    if (!(await this.#saving(() => this.#send(item, label, labeller)))) return false;
    this.#given = [...this.#given, { item, label, labeller }].slice(-REMEMBERED);
    byId("undo").disabled = false;
    say(`✓ Saved: ${quoted(label)} for ${item.stream}, ${when(item.timestamp)}`, "good");
    return true;
  }

  // Restores the previous label. Resolves to the case as it was then, or to null.
  async undo() {
    const last = this.#given.at(-1);
    if (!last) return null;
    const { item, label } = last;
    let why;
    const settled = await this.#saving(async () => {
      why = obstacle(last, (await getQuestion(item))?.case);
      if (!why) await this.#send(item, standing(item), item.labeller);
    });
    if (!settled) return null;
    this.#given.pop();
    byId("undo").disabled = !this.#given.length;
    const answer = `${quoted(label)} for ${item.stream}, ${when(item.timestamp)}`;
    if (why) say(`✕ Not undone: ${why}. Yours was ${answer}`, "bad");
    else say(`Undone: ${answer}`);
    return why ? null : item;
  }

  async #send({ stream, id, timestamp }, label, labeller) {
    await post("labels", { stream, id, label, labeller });
    const others = this.#watched.filter((other) => !same(other, { stream, id }));
    this.#watched = [...others, { stream, id, timestamp, label }].slice(-REMEMBERED);
  }

  // One piece of work at a time. Resolves to whether it was done.
  async #saving(work) {
    if (this.#busy) return false;
    this.#busy = true;
    document.body.ariaBusy = "true";
    say("Saving…");
    try {
      await work();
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

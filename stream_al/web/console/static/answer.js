// One label on its way, as a state machine:
//
//   sending ──► saved ──► learned ──► replaced
//      │  ╲       │
//      │   ╲      ▼
//      ▼    ► conflict or refused
//   unconfirmed ──► saved, conflict or refused
//
// "unconfirmed" sends the label again until the console replies. That is safe, because a label says which
// one it replaces, and so never counts twice.

import { getQuestion, humanLabel, post, refusalText, troubleText } from "./api.js";
import { sameName } from "./formats.js";

const RETRY_MS = 1000;
const PASSING = [401, 408, 429]; // Statuses below 500 after which another try may succeed.

export class Answer {
  state = "sending";
  other = null; // In a conflict, or if replaced: the case as it is now.
  problem = null; // If refused: why.
  #replyLost = false; // An earlier try may have been saved.

  // `seen` is the case as the sender saw it.
  constructor(seen, { label, labeller, replaces = humanLabel(seen), ...more }) {
    this.seen = seen;
    this.message = { stream: seen.stream, id: seen.id, label, labeller, replaces, ...more };
  }

  get label() {
    return this.message.label;
  }

  // The answer that restores what was there before this one.
  opposite() {
    const { seen } = this;
    const former = humanLabel(seen);
    if (former === null) {
      const reopen = seen.request !== "answered";
      return new Answer(seen, { label: null, labeller: this.message.labeller, replaces: this.label, reopen });
    }
    const { labeller, suggestion_shown, batch } = seen;
    const given = ({ label, answered, seconds }) => ({ label: answered ? label : null, seconds });
    const split = seen.hand_split ? (seen.parts?.map(given) ?? [{ label: former }]) : [];
    const parts = seen.place ? split : undefined;
    return new Answer(seen, {
      label: former,
      labeller,
      replaces: this.label,
      suggestion_shown,
      batch,
      parts,
    });
  }

  // Resolves once the state is "saved", "conflict" or "refused".
  async deliver(onUnconfirmed) {
    while (this.state === "sending" || this.state === "unconfirmed") {
      try {
        await this.#send();
      } catch (error) {
        if (error.status >= 400 && error.status < 500 && !PASSING.includes(error.status))
          return this.#refuse(troubleText(error), error.message);
        this.state = "unconfirmed";
        onUnconfirmed();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  // A saved label is in Kafka, but the service has the last word.
  async follow() {
    const now = (await getQuestion(this.seen))?.case;
    if (this.state === "learned") {
      if (now && !this.standsIn(now)) [this.state, this.other] = ["replaced", now];
      return;
    }
    if (!now || this.standsIn(now)) this.state = now?.pending ? "saved" : "learned";
    else if (!sameName(humanLabel(now), this.message.replaces)) this.#conflict(now);
    const refused =
      now?.refusal &&
      !now.refusal.keep_answer &&
      sameName(now.refusal.label, this.label) &&
      now.refusal.reason !== "conflict";
    if (refused && (this.label === null || !this.standsIn(now)))
      this.#refuse(refusalText(now.refusal.reason, now.refusal.detail), now.refusal.detail);
  }

  // In a conflict: whether the other answer has changed again.
  async hasNews() {
    const now = (await getQuestion(this.seen).catch(() => null))?.case;
    const said = (item) => JSON.stringify([humanLabel(item), item.labeller]);
    if (!now || said(now) === said(this.other)) return false;
    this.other = now;
    return true;
  }

  standsIn(item) {
    const sameSender = this.label === null || sameName(item.labeller, this.message.labeller);
    return sameName(humanLabel(item), this.label) && sameSender;
  }

  async #send() {
    const receipt = await post("labels", this.message).catch((error) => {
      if (error.status === 409) return null;
      this.#replyLost = true;
      throw error;
    });
    // A label that stood before our first try is somebody else's, and not ours to undo.
    if (receipt && (!receipt.repeated || this.#replyLost)) this.state = "saved";
    else this.#conflict((await getQuestion(this.seen))?.case ?? this.seen);
  }

  #conflict(now) {
    this.state = "conflict";
    this.other = now;
  }

  #refuse(text, detail) {
    this.state = "refused";
    this.problem = { text, detail };
  }
}

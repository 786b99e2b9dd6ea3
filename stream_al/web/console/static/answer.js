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
import { joinCause, splitCause } from "./choices.js";
import { sameName, sameParts } from "./formats.js";

const RETRY_MS = 1000;
const PASSING = [401, 408, 429]; // Statuses below 500 after which another try may succeed.

// Each line's latest renames, as [old, new]. An answer still stands under its new name.
export const knownRenames = new Map();

function renamed(label, [old, name]) {
  const [place, reason] = splitCause(label);
  if (sameName(label, old)) return name;
  if (!sameName(place, old)) return label;
  return splitCause(name)[1] ? name : joinCause(name, reason);
}

// Calls `send` until the console replies. Resolves to its refusal, or to null.
export async function insist(send, onUnconfirmed) {
  for (;;) {
    try {
      await send();
      return null;
    } catch (error) {
      if (error.status >= 400 && error.status < 500 && !PASSING.includes(error.status)) return error;
      onUnconfirmed();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

export class Answer {
  state = "sending";
  other = null; // In a conflict, or if replaced: the case as it is now.
  problem = null; // If refused: why.
  #replyLost = false; // An earlier try may have been saved.

  // `seen` is the case as the sender saw it.
  constructor(seen, { label, labeller, replaces = humanLabel(seen), ...more }) {
    this.seen = seen;
    this.message = { stream: seen.stream, id: seen.id, label, labeller, replaces, ...more };
    if (seen.place && !("replaces_parts" in more)) this.message.replaces_parts = seen.hand_split ?? [];
  }

  get label() {
    return this.message.label;
  }

  // Whether the case still has the answer that its sender saw.
  fits(item) {
    const { replaces, replaces_parts: parts } = this.message;
    return sameName(humanLabel(item), replaces) && (!parts || sameParts(parts, item.hand_split));
  }

  // The answer that restores what was there before this one. `now` is the case in which this one stands.
  opposite(now) {
    const { seen } = this;
    const replaces = now ? humanLabel(now) : this.label;
    const replaces_parts = now ? now.hand_split : this.message.parts;
    const former = humanLabel(seen);
    if (former === null) {
      const reopen = seen.request !== "answered";
      return new Answer(seen, { label: null, labeller: this.message.labeller, replaces, replaces_parts, reopen });
    }
    const { labeller, suggestion_shown, batch } = seen;
    const parts = seen.place ? (seen.hand_split ?? []) : undefined;
    return new Answer(seen, {
      label: former,
      labeller,
      replaces,
      suggestion_shown,
      batch,
      parts,
      replaces_parts,
    });
  }

  // Resolves once the state is "saved", "conflict" or "refused".
  async deliver(onUnconfirmed) {
    const refusal = await insist(
      () => this.#send(),
      () => {
        this.state = "unconfirmed";
        onUnconfirmed();
      },
    );
    if (refusal) this.#refuse(troubleText(refusal), refusal.message);
  }

  // A saved label is in Kafka, but the service has the last word.
  async follow() {
    this.judge((await getQuestion(this.seen))?.case);
  }

  judge(now) {
    if (this.state === "learned") {
      if (now && !this.standsIn(now)) [this.state, this.other] = ["replaced", now];
      return;
    }
    if (!now || this.standsIn(now)) this.state = now?.pending ? "saved" : "learned";
    else if (!this.fits(now)) this.#conflict(now);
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
    const said = (item) => JSON.stringify([humanLabel(item), item.labeller, item.hand_split, item.comment]);
    if (!now || said(now) === said(this.other)) return false;
    this.other = now;
    return true;
  }

  standsIn(item) {
    const sameSender = this.label === null || sameName(item.labeller, this.message.labeller);
    const today = this.label && (knownRenames.get(item.stream) ?? []).reduce(renamed, this.label);
    // Splits are told apart by their lengths alone, as their causes may have been renamed too.
    const lengths = (parts) => (parts?.length > 1 ? parts.map(({ seconds }) => ({ seconds })) : []);
    if (this.message.parts && !sameParts(lengths(this.message.parts), lengths(item.hand_split))) return false;
    return sameSender && [this.label, today].some((label) => sameName(humanLabel(item), label));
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

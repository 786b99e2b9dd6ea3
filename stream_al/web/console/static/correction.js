// One label for many cases. It is one request, and so is its undo: the console takes each whole or not at all.

import { Answer, insist } from "./answer.js";
import { post } from "./api.js";

/** @typedef {import("./types.js").Case} Case */

export class Correction {
  /**
   * @param {Case[]} items Of one line, as the sender saw them.
   * @param {(item: Case) => { label: string, labeller: string | null }} labelFor
   */
  constructor(items, labelFor) {
    const batch = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    this.answers = items.map((seen) => new Answer(seen, { ...labelFor(seen), batch }));
  }

  /**
   * Resolves to the console's refusal, or to null.
   * @param {() => void} onUnconfirmed
   */
  save(onUnconfirmed) {
    return sendAll(this.answers, onUnconfirmed);
  }

  /**
   * Leaves the cases that somebody has changed since. Resolves to those, and to the console's refusal.
   * @param {() => void} onUnconfirmed
   */
  async undo(onUnconfirmed) {
    const now = (await this.now()).filter(([{ state }]) => state !== "refused" && state !== "conflict");
    const own = now.filter(([answer, item]) => !item || answer.standsIn(item));
    const opposites = own.map(([answer, item]) => answer.opposite(item));
    const refusal = opposites.length ? await sendAll(opposites, onUnconfirmed) : null;
    return { refusal, changed: now.filter((each) => !own.includes(each)).map(([, item]) => item) };
  }

  /** Resolves to the answers that do not count, once the service has read them all. Until then, to null. */
  async follow() {
    for (const [answer, item] of await this.now()) if (answer.state === "saved") answer.judge(item);
    if (this.answers.some(({ state }) => state === "saved")) return null;
    return this.answers.filter(({ state }) => state !== "learned");
  }

  /**
   * Each answer, with its case as it is now.
   * @returns {Promise<[Answer, Case | undefined][]>}
   */
  async now() {
    const ids = this.answers.map(({ seen }) => seen.id);
    /** @type {Case[]} */
    const cases = await post("bulk/cases", { stream: this.answers[0].seen.stream, ids });
    const byId = new Map(cases.map((item) => [item.id, item]));
    return this.answers.map((answer) => [answer, byId.get(answer.seen.id)]);
  }
}

/**
 * @param {Answer[]} answers
 * @param {() => void} onUnconfirmed
 */
async function sendAll(answers, onUnconfirmed) {
  const labels = answers.map(({ message }) => message);
  const refusal = await insist(() => post("bulk/labels", { labels }), onUnconfirmed);
  for (const answer of answers) answer.state = refusal ? "refused" : "saved";
  return refusal;
}

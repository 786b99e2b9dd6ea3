// The answers that a case can take. A stop's are places, and each place has its reasons.

import { fold, ownId, sameName } from "./formats.js";

const KEYS = "1234567890abcdefghijklmopqrstvwyz"; // Without n, u and x, which have other jobs.
export const SEPARATOR = " / ";

export const keyAt = (place) => KEYS[place];
export const joinCause = (place, reason) => (reason ? place + SEPARATOR + reason : place);

export function splitCause(label) {
  const [place, ...rest] = label.split(SEPARATOR);
  return [place, rest.join(SEPARATOR) || null];
}

// Names are users' text, and are looked up as the service compares them.
export const lookUp = (table, name) => Object.entries(table ?? {}).find(([key]) => sameName(key, name))?.[1];

export class Choices {
  #options = new Map(); // By folded name: { name, key, reasons, alone }. `alone`: it is an answer by itself.

  constructor({ case: item, choices, categories = {}, choices_fixed: fixed, context, probabilities }) {
    this.isStop = Boolean(context.machines || item.place || !ownId(item));
    this.fixed = fixed;
    this.categories = fixed ? {} : categories;
    this.context = context;
    this.probabilities = probabilities;
    // The line may have lost a machine since this stop.
    const pictured = fixed ? [] : (context.machines ?? []).map(({ name }) => name);
    for (const [name, reason] of [...choices, ...pictured].map((label) => this.split(label))) {
      const option = this.find(name) ?? { name, key: keyAt(this.#options.size), reasons: [], alone: !fixed };
      this.#options.set(fold(name), option);
      if (reason) option.reasons.push(reason);
      else option.alone = true;
    }
    // On a line with no reasons and no codes, the place is the whole answer.
    const coded = !fixed && Boolean(context.machines?.some(({ states }) => states.some(({ code }) => code)));
    this.asksReason = coded || this.all.some(({ reasons }) => reasons.length > 0) || (this.isStop && Object.keys(this.categories).length > 0);
  }

  get all() {
    return [...this.#options.values()];
  }

  // The reasons that a place has not had, as [category, reasons]: the company's list, or else other places'.
  moreReasons({ reasons: own }) {
    if (this.fixed) return [];
    const taken = new Set(own.map(fold));
    const isNew = (reason) => !taken.has(fold(reason)) && taken.add(fold(reason));
    const listed = Object.entries(this.categories);
    const groups = listed.length ? listed : [[null, this.all.flatMap(({ reasons }) => reasons)]];
    return groups.map(([name, all]) => [name, all.filter(isNew)]).filter(([, all]) => all.length);
  }

  find(name) {
    return this.#options.get(fold(name));
  }

  split(label) {
    return this.isStop ? splitCause(label) : [label, null];
  }

  chance(name) {
    const own = Object.entries(this.probabilities).filter(([label]) => sameName(this.split(label)[0], name));
    return lookUp(this.context.places, name) ?? own.reduce((sum, [, share]) => sum + share, 0);
  }
}

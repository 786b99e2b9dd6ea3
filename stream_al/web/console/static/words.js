// The page's words, from the catalogue, in the first of the browser's languages that it has.

import { CATALOGUE, LANGUAGES } from "./catalogue/index.js";

const preferred = navigator.languages.map((tag) => tag.toLowerCase().split("-")[0]);
export const LANGUAGE = preferred.find((code) => LANGUAGES.includes(code)) ?? LANGUAGES[0];

export const hasWords = (key) => Object.hasOwn(CATALOGUE, key);

// A list of texts and facts, which may be elements. `{count:stop|stops}` picks a form by the number.
export function rich(key, facts = {}) {
  const parts = CATALOGUE[key][LANGUAGES.indexOf(LANGUAGE)].split(/\{(.*?)\}/);
  return parts.map((part, place) => {
    if (place % 2 === 0) return part;
    const [name, one, many] = part.split(/[:|]/);
    if (many !== undefined) return facts[name] === 1 ? one : many;
    return typeof facts[name] === "number" ? facts[name].toLocaleString() : facts[name];
  });
}

export const t = (key, facts) => rich(key, facts).join("");

// The page's words, from the catalogue, in the first of the browser's languages that it has.

import { CATALOGUE, LANGUAGES } from "./catalogue/index.js";

// Without "en-US@posix" and the like, which some systems report and the formats refuse.
export const LOCALES = navigator.languages.filter((tag) =>
  /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?$/i.test(tag),
);
const preferred = LOCALES.map((tag) => tag.toLowerCase().split("-")[0]);
export const LANGUAGE = preferred.find((code) => LANGUAGES.includes(code)) ?? LANGUAGES[0];

export const hasWords = (key) => Object.hasOwn(CATALOGUE, key);

// A list of texts and facts, which may be elements. `{count:stop|stops}` picks a form by the number.
export function rich(key, facts = {}) {
  const parts = CATALOGUE[key][LANGUAGES.indexOf(LANGUAGE)].split(/\{(.*?)\}/);
  return parts.map((part, place) => {
    if (place % 2 === 0) return part;
    const [name, one, many] = part.split(/[:|]/);
    if (many !== undefined) return facts[name] === 1 ? one : many;
    return typeof facts[name] === "number" ? facts[name].toLocaleString(LOCALES) : facts[name];
  });
}

export const t = (key, facts) => rich(key, facts).join("");

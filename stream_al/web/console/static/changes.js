// A supervisor's changes that are no answers: comments, dismissals and renames. Undo takes each back.

import { post, troubleText } from "./api.js";
import { say } from "./notices.js";
import { t } from "./words.js";

const REFUSED = [404, 409, 422];

/**
 * Resolves to the words of what went wrong, or to null.
 * @param {string} route
 * @param {object} message
 * @returns {Promise<string | null>}
 */
export const send = (route, message) => post(route, message).then(() => null, troubleText);

/**
 * Like `send`, but an outage rejects, so that Undo can be pressed again.
 * @param {string} route
 * @param {object} message
 */
async function undo(route, message) {
  try {
    await post(route, message);
    return null;
  } catch (error) {
    const failure = /** @type {{ status: number, code: string, facts: object, message: string }} */ (error);
    if (REFUSED.includes(failure.status)) return troubleText(failure);
    throw error;
  }
}

/**
 * Sends a change, says so, and hands its opposite to Undo. Resolves to what went wrong, or to null.
 * @param {import("./types.js").Page} page
 * @param {{ route: string, message: object, opposite: object, about: string }} change `opposite` holds only
 *   the keys in which the undoing message differs.
 */
export async function change(page, { route, message, opposite, about }) {
  say(t("answer.saving"), "busy");
  const problem = await send(route, message);
  say("");
  if (problem) return t("change.failed", { cause: problem });
  page.answers.remember({ about, undo: () => undo(route, { ...message, ...opposite }) });
  say(t("answer.saved", { about }), "good");
  page.refresh();
  return null;
}

/**
 * The start of a label that leaves the case's answer as it is.
 * @param {{ stream: string, id: string }} item
 */
export const besideAnswer = ({ stream, id }) => ({ stream, id, label: null, keep_answer: true });

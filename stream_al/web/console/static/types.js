// The shapes that the type check knows. /api/openapi.json has the whole ones.

/**
 * @typedef {{ accuracy: number, low: number, high: number }} Estimate
 * @typedef {{ label: string | null, seconds: number | null, answered?: boolean }} Part
 *
 * @typedef {object} Case
 * @property {string} stream
 * @property {string} id
 * @property {string | null} timestamp
 * @property {string | null} label
 * @property {string} source
 * @property {number | null} duration_seconds
 * @property {Part[] | null} parts
 * @property {string} [comment]
 * @property {Part[]} [hand_split] As its label gave them.
 *
 * @typedef {object} Page What the tabs and dialogs share. main.js makes it.
 * @property {import("./answers.js").Answers} answers
 * @property {() => void} refresh
 * @property {(item: object, options?: object) => void} review
 */

export {};

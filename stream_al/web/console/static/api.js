// Addresses are relative, so that a proxy may serve the console under a path.

import { hasWords, t } from "./words.js";

const READ_MS = 15_000;
const WRITE_MS = 10_000; // A little longer than the console waits for Kafka.

export class ApiError extends Error {
  constructor(status, { detail, code, facts }) {
    super(detail);
    Object.assign(this, { status, code, facts });
  }
}

export function url(route, query = {}) {
  return `api/${route}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
}

async function call(target, patience, options) {
  let response, body;
  try {
    response = await fetch(target, { ...options, signal: AbortSignal.timeout(patience) });
    body = response.status === 204 ? null : await response.json();
  } catch {
    // This includes a proxy's sign-in page, whose status must not be mistaken for "saved".
    throw new ApiError(0, { code: "unreachable" });
  }
  if (!response.ok) throw new ApiError(response.status, body);
  return body;
}

export const get = (route, query) => call(url(route, query), READ_MS);

export const post = (route, body, method = "POST") =>
  call(`api/${route}`, WRITE_MS, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

// Null if the console does not hold the case.
export async function getQuestion({ stream, id }) {
  try {
    return await get("case", { stream, id });
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export const same = (one, other) =>
  Boolean(one && other) && one.stream === other.stream && one.id === other.id;

export const humanLabel = (item) => (item.source === "human" ? item.label : null);

// An error in the reader's language. Its own text is for engineers, and stands in only for a code without words.
export const troubleText = ({ code = "fault", facts, message }) =>
  hasWords(`error.${code}`) ? t(`error.${code}`, facts) : message;

// Why the service refused a label.
export const refusalText = (reason, detail) => troubleText({ code: reason, message: detail });

// Addresses are relative, so that a proxy may serve the console under a path.

import { hasWords, t } from "./words.js";

const READ_MS = 15_000;
const WRITE_MS = 10_000; // A little longer than the console waits for Kafka.

export class ApiError extends Error {
  constructor(status, message, reason) {
    super(message);
    this.status = status;
    this.reason = reason;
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
    throw new ApiError(0, "the console cannot be reached");
  }
  if (!response.ok) throw new ApiError(response.status, body.detail, body.reason);
  return body;
}

export const get = (route, query) => call(url(route, query), READ_MS);

export const post = (route, body) =>
  call(`api/${route}`, WRITE_MS, {
    method: "POST",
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

// Why the service or the console refused a label, in the reader's language where we have the words.
export const refusalText = (reason, detail) =>
  hasWords(`refusal.${reason}`) ? t(`refusal.${reason}`) : detail;

// The cause of an error, for an operator. Its own text is for engineers.
export function troubleText({ status, message }) {
  if (status === 0) return t("trouble.unreachable");
  if (status === 401) return t("trouble.signedOut");
  if (status !== 503) return status < 500 ? message : t("trouble.fault");
  const share = message.match(/\d+%$/)?.[0];
  if (share) return t("trouble.reading", { share });
  return t(/Kafka|^starting$/.test(message) ? "trouble.kafka" : "trouble.fault");
}

// Addresses are relative, so that a proxy may serve the console under a path.

const PATIENCE_MS = 15_000;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function address(route, query = {}) {
  return `api/${route}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
}

async function call(url, options) {
  let response, body;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    body = response.status === 204 ? null : await response.json();
  } catch {
    // This includes a proxy's sign-in page, whose status must not be mistaken for "saved".
    throw new ApiError(0, "the console cannot be reached");
  }
  if (!response.ok) throw new ApiError(response.status, body.detail);
  return body;
}

export const get = (route, query) => call(address(route, query));

export const post = (route, body) =>
  call(`api/${route}`, {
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

// The address is the only home of the view, the line and the filters: /?line=line-7&from=2026-03-01#report

export function address() {
  const { line = "", ...filters } = Object.fromEntries(new URLSearchParams(location.search));
  return { view: location.hash.slice(1), line, filters };
}

// The address with some parts changed. An empty value removes one.
export function href(changes) {
  const now = address();
  const isOtherLine = "line" in changes && changes.line !== now.line;
  const filters = isOtherLine ? { ...now.filters, before: null, back: null } : now.filters;
  const { view, ...parameters } = { view: now.view, line: now.line, ...filters, ...changes };
  const url = new URL(location);
  url.search = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  url.hash = view;
  return url.href;
}

export function go(changes, { replace = false } = {}) {
  if (href(changes) === location.href) return;
  history[replace ? "replaceState" : "pushState"](null, "", href(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

// A list that a report has led to keeps that report's filters in `back`. They return with the Report tab.
function restoreReport() {
  const { view, filters } = address();
  if (view !== "report" || !filters.back) return;
  history.replaceState(null, "", Object.assign(new URL(location), { search: filters.back }));
}

restoreReport();
addEventListener("popstate", restoreReport);

// Also called for Back, Forward and links.
export const onAddress = (listener) => addEventListener("popstate", listener);

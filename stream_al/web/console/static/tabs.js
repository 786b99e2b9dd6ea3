// The views, by their name in the address. The first is the default.
//
// A tab is made with an empty element and the page, and lives for one view and one line.
// `load({ line, lines, filters, blind })` fetches, and resolves to the function that draws.
// It is called every second, or every `pollMs`. A tab may also have `step(by)` for the arrow keys, and
// `reopened(case)`.

import { Overview } from "./overview.js";
import { Questions } from "./questions.js";
import { Report } from "./report.js";
import { Verdicts } from "./verdicts.js";

export const TABS = {
  questions: Questions,
  verdicts: Verdicts,
  report: Report,
  overview: Overview,
};

// All words of the page. Each entry has one text for each language, in this order.

import { CONSOLE } from "./console.js";
import { ERRORS } from "./errors.js";
import { REPORT } from "./report.js";
import { SUPERVISOR } from "./supervisor.js";

export const LANGUAGES = ["en", "de"];
export const CATALOGUE = { ...CONSOLE, ...ERRORS, ...REPORT, ...SUPERVISOR };

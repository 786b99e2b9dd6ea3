// Shows the tab and the line that the address names, and polls the API.

import { address, go, onAddress } from "./address.js";
import { Answers } from "./answers.js";
import { ApiError, get } from "./api.js";
import { byId, forgetPointer, h, sync } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { UnknownLine } from "./lines.js";
import { showTrouble, showWarnings } from "./notices.js";
import { followRenames, renamesUnderway } from "./rename.js";
import { review } from "./review.js";
import { askForToken, signOut } from "./sign-in.js";
import { TABS } from "./tabs.js";
import { warnings } from "./warnings.js";
import { LANGUAGE, t } from "./words.js";

const POLL_MS = 1000;

const page = { answers: new Answers(), refresh, review: (item, options) => review(page, item, options) };

let lines = [];
let shown = {}; // The tab on the screen, with its `view`, `line`, `element`, and when it is `due` again.
let round = 0;
let timer;

function wanted() {
  const { view, ...rest } = address();
  return { view: Object.hasOwn(TABS, view) ? view : Object.keys(TABS)[0], ...rest };
}

// A new element for each view and line, so that nothing of the former can stay on the screen.
function mount(Tab, view, line) {
  const element = h("section", { id: view, "aria-busy": "true" });
  byId("main").replaceChildren(element);
  shown = { tab: new Tab(element, page), view, line, element, due: 0 };
}

function startAfresh() {
  const { view, line } = wanted();
  const dialogs = "#review, #reasons, #naming, #comment, #split, #batch, #rename";
  for (const dialog of document.querySelectorAll(dialogs)) dialog.close();
  mount(TABS[view], view, line);
}

// Nothing stays readable behind the sign-in. It is no reload, which would lose an answer that is on its way.
function lock() {
  if (lines.length) {
    lines = [];
    startAfresh();
    showFrame();
    showWarnings([], []);
  }
  askForToken();
}

function followAddress() {
  const { view, line } = wanted();
  if (view !== shown.view || line !== shown.line) startAfresh();
  shown.element.ariaBusy = "true";
  showFrame();
  refresh();
}

function refresh() {
  shown.due = 0;
  poll();
}

// Only the latest poll draws, so that a slow reply cannot show what the operator has left.
async function poll() {
  const mine = ++round;
  const isLatest = () => mine === round;
  let trouble = null;
  clearTimeout(timer);
  try {
    const summary = await get("streams");
    const { waiting_for: detail, waiting_code: code, waiting_facts: facts } = summary;
    byId("sign-out").hidden = !summary.has_token;
    if (detail) throw new ApiError(503, { detail, code, facts });
    byId("sign-in")?.close();
    if (isLatest()) await showTab(summary, isLatest);
    if (isLatest()) await page.answers.follow();
  } catch (error) {
    if (error.status === 401) lock();
    if (!(error instanceof ApiError)) reportError(error);
    trouble = error;
  }
  if (!isLatest()) return;
  showTrouble(trouble);
  timer = setTimeout(poll, POLL_MS);
}

async function showTab(summary, isLatest) {
  const { streams, hide_suggestions: blind } = summary;
  const { view, line, filters } = wanted();
  const Tab = !line || streams.some(({ stream }) => stream === line) ? TABS[view] : UnknownLine;
  if (!(shown.tab instanceof Tab)) mount(Tab, view, line);
  const before = lines;
  [lines, page.blind, page.silentSince] = [streams, blind, summary.service_silent_since];
  showFrame();
  const chosen = streams.filter(({ stream }) => !line || stream === line);
  showWarnings(warnings(summary, line), renamesUnderway(chosen));
  if (followRenames(before, streams)) {
    shown.due = 0;
    forgetPointer();
  }
  if (!isLatest() || Date.now() < shown.due) return;
  const draw = await shown.tab.load({ line, lines, filters, blind });
  if (!isLatest()) return;
  draw();
  shown.element.ariaBusy = "false";
  shown.due = Date.now() + (Tab.pollMs ?? 0);
}

function showFrame() {
  const { view, line } = wanted();
  const chosen = lines.filter(({ stream }) => !line || stream === line);
  const total = chosen.reduce((sum, each) => sum + each.open_requests, 0);
  const names = new Set(["", ...lines.map(({ stream }) => stream), line]);
  sync(byId("stream"), [...names], (name) => h("option", { value: name }, name || t("allLines")));
  if (byId("stream").value !== line) byId("stream").value = line;
  for (const link of byId("tabs").children) link.ariaCurrent = String(link.hash === `#${view}`);
  const onlyRows = chosen.length > 0 && chosen.every((each) => each.is_rows);
  byId("tabs").querySelector('[href="#report"]').hidden = onlyRows;
  if (onlyRows && view === "report") go({ view: "overview" }, { replace: true });
  byId("count").textContent = total || "";
  document.title = total ? `(${total}) stream-al` : "stream-al";
}

async function undo() {
  const item = await page.answers.undo();
  const onThisLine = !shown.line || shown.line === item?.stream;
  if (item?.request && item.source !== "human" && onThisLine) shown.tab.reopened?.(item);
  refresh();
}

function buildFrame() {
  const [labeller, stream] = [byId("labeller"), byId("stream")];
  const count = (view) => view === "questions" && h("span", { id: "count", class: "count" });
  document.documentElement.lang = LANGUAGE;
  byId("tabs").append(
    ...Object.keys(TABS).map((view) => h("a", { href: `#${view}` }, t(`tab.${view}`), count(view))),
  );
  labeller.ariaLabel = labeller.placeholder = t("yourName");
  labeller.value = localStorage.getItem("labeller") ?? "";
  labeller.addEventListener("input", () => localStorage.setItem("labeller", labeller.value));
  labeller.addEventListener("keydown", (event) => event.key === "Enter" && labeller.blur());
  stream.ariaLabel = t("line");
  // The list keeps the keys until Enter. After a tap it lets go, or the next key would choose a line.
  let byKey = false;
  stream.addEventListener("keydown", (event) => {
    byKey = true;
    setTimeout(() => (byKey = false));
    if (event.key !== "Enter") return;
    event.preventDefault();
    stream.blur();
  });
  stream.addEventListener("change", () => {
    go({ line: stream.value });
    if (!byKey) stream.blur();
  });
  byId("sign-out").append(t("signOut"));
  byId("sign-out").addEventListener("click", signOut);
  byId("undo").append(h("kbd", { "aria-hidden": "true" }, "U"), t("undo"));
  byId("undo").ariaKeyShortcuts = "u";
  byId("undo").addEventListener("click", undo);
}

buildFrame();
listenForKeys((by) => shown.tab.step?.(by));
onAddress(followAddress);
followAddress();

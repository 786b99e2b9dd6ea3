// Ties the views together: what is shown, the keys, and polling the API once a second.

import { Answers, say } from "./answers.js";
import { get, getQuestion, post } from "./api.js";
import { Card } from "./card.js";
import { byId, h, sync } from "./dom.js";
import { Overview } from "./overview.js";
import { Questions } from "./questions.js";
import { Verdicts } from "./verdicts.js";

const POLL_MS = 1000;

const answers = new Answers();
const actions = { answer, name, review, filter };
const questions = new Questions(actions, refresh);
const views = { questions, verdicts: new Verdicts(actions), overview: new Overview(actions, refresh) };
const reviewed = new Card(byId("reviewed"), actions);

let stream = new URLSearchParams(location.search).get("line") ?? "";
let blind = true;
let round = 0;
let timer;
let naming;

const view = () => Object.keys(views).find((each) => `#${each}` === location.hash) ?? "questions";

// Only the latest poll draws, so that a slow reply cannot redraw a view that the operator has left.
async function refresh() {
  const mine = ++round;
  clearTimeout(timer);
  let trouble = "";
  try {
    const summary = await get("streams");
    const chosen = summary.streams.filter((each) => !stream || each.stream === stream);
    const total = chosen.reduce((sum, each) => sum + each.open_requests, 0);
    blind = summary.hide_suggestions;
    if (summary.waiting_for) throw new Error(summary.waiting_for);
    const draw = await views[view()].load({ stream, streams: summary.streams, total, blind });
    if (mine === round && !answers.busy) {
      showLines(summary.streams, total);
      draw();
    }
    await answers.checkRefusals();
    byId("sign-in").close();
  } catch (error) {
    if (error.status !== 401) trouble = `Not up to date: ${error.message}. Trying again…`;
    else if (!byId("sign-in").open) byId("sign-in").showModal();
  }
  if (mine !== round) return;
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
  byId("trouble").hidden = !trouble;
  timer = setTimeout(refresh, POLL_MS);
}

function showLines(streams, total) {
  const names = new Set(["", ...streams.map((each) => each.stream), stream]);
  sync(byId("stream"), [...names], (each) => h("option", { value: each }, each || "All lines"));
  if (byId("stream").value !== stream) byId("stream").value = stream;
  byId("count").textContent = total;
  byId("count").hidden = !total;
  document.title = total ? `(${total}) stream-al` : "stream-al";
}

function showView() {
  for (const each of Object.keys(views)) byId(each).hidden = each !== view();
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = String(link.hash === `#${view()}`);
  refresh();
}

function filter(chosen) {
  stream = chosen;
  const url = new URL(location);
  url.search = new URLSearchParams(stream ? { line: stream } : {});
  history.replaceState(null, "", url);
  questions.choose(null);
  refresh();
}

async function answer(question, label) {
  byId("review").close();
  if (await answers.give(question.case, label)) questions.answered(question.case);
  refresh();
}

function name(question) {
  naming = question;
  byId("naming").querySelector("form").reset();
  byId("naming").showModal();
}

async function review(item) {
  try {
    const question = await getQuestion(item);
    if (question)
      reviewed.show(question, {
        blind: blind && question.case.request !== null && question.case.source !== "human",
      });
    else reviewed.showText("Too long ago", "The console no longer holds this case.");
    if (!byId("review").open) byId("review").showModal();
  } catch (error) {
    say(`Cannot show the case: ${error.message}`, "bad");
  }
}

async function undo() {
  const item = await answers.undo();
  if (item?.request && item.source !== "human") {
    questions.choose(item, { undone: true });
    location.hash = "#questions";
  }
  refresh();
}

function onKey(event) {
  const typing = event.target.matches("input, select") || byId("naming").open || byId("sign-in").open;
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  const card = byId("review").open ? reviewed : view() === "questions" ? questions.card : null;
  const step = card === questions.card && { arrowup: -1, arrowdown: 1 }[key];
  if (key === "u" && card !== reviewed) undo();
  else if (step) questions.move(step);
  else if (!card?.press(key)) return;
  event.preventDefault();
}

async function signIn(event) {
  event.preventDefault();
  try {
    await post("session", { token: event.target.elements.token.value });
    byId("sign-in").close();
    byId("sign-in-problem").textContent = "";
    refresh();
  } catch (error) {
    byId("sign-in-problem").textContent = `Not signed in: ${error.message}`;
  }
  event.target.reset();
}

const labeller = byId("labeller");
labeller.value = localStorage.getItem("labeller") ?? "";
labeller.addEventListener("input", () => localStorage.setItem("labeller", labeller.value));
labeller.addEventListener("keydown", (event) => event.key === "Enter" && labeller.blur());
byId("stream").addEventListener("change", (event) => {
  filter(event.target.value);
  event.target.blur(); // Else the next key would choose a line, not an answer.
});
byId("undo").addEventListener("click", undo);
byId("naming").addEventListener("submit", (event) =>
  answer(naming, event.target.elements.cause.value.trim()),
);
byId("cancel-naming").addEventListener("click", () => byId("naming").close());
byId("sign-in").addEventListener("submit", signIn);
addEventListener("keydown", onKey);
addEventListener("hashchange", showView);
showView();

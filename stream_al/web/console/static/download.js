// Saves a file from the API. A plain link would save an error message under the file's name.

import { ApiError, troubleText, url } from "./api.js";
import { button, h } from "./dom.js";
import { t } from "./words.js";

const KEEP_MS = 60_000; // The browser needs the file's address until it has begun to save.

async function save(target) {
  let response, content;
  try {
    response = await fetch(target);
    content = await (response.ok ? response.blob() : response.json());
  } catch {
    throw new ApiError(0, { code: "unreachable" });
  }
  if (!response.ok) throw new ApiError(response.status, content);
  const names = /filename="(.*?)"(?:; filename\*=UTF-8''(.*))?/.exec(
    response.headers.get("Content-Disposition"),
  );
  if (!names) throw new ApiError(401, { code: "signed-out" }); // A proxy's sign-in page.
  const href = URL.createObjectURL(content);
  h("a", { href, download: decodeURIComponent(names[2] ?? names[1]) }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}

// `files` are pairs of a button's text and what it adds to the query. `query` is that of what the screen shows.
export class Downloads {
  query = null;
  #error = h("p", { class: "bad", role: "alert" });

  constructor(route, files) {
    const buttons = files.map(([text, more]) =>
      button({ disabled: "", onclick: (event) => this.#save(event.currentTarget, route, more) }, text),
    );
    this.element = h("div", { class: "downloads" }, buttons, this.#error);
  }

  offer(query) {
    if (JSON.stringify(query) !== JSON.stringify(this.query)) this.#error.textContent = "";
    this.query = query;
    for (const each of this.element.querySelectorAll("button")) each.disabled = !query;
  }

  async #save(pressed, route, more) {
    if (pressed.ariaBusy === "true") return;
    this.#error.textContent = "";
    pressed.ariaBusy = "true";
    try {
      await save(url(route, { ...this.query, ...more }));
    } catch (error) {
      this.#error.textContent = t("export.failed", { cause: troubleText(error) });
    }
    pressed.ariaBusy = "false";
  }
}

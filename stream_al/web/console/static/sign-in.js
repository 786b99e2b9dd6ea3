// Trading the token for a cookie.

import { post, troubleText } from "./api.js";
import { openDialog } from "./dialogs.js";
import { byId, h } from "./dom.js";
import { say } from "./notices.js";
import { t } from "./words.js";

// A reload of each tab leaves nothing on the screen, and no name or Undo for the next person.
const otherTabs = new BroadcastChannel(`sign-out ${location.pathname}`);
otherTabs.addEventListener("message", () => location.reload());

export async function signOut() {
  try {
    await post("session", {}, "DELETE");
    localStorage.removeItem("labeller");
    otherTabs.postMessage(null);
    location.reload();
  } catch (error) {
    say(t("signOut.failed", { cause: troubleText(error) }), "bad");
  }
}

export function askForToken() {
  if (byId("sign-in")) return;
  const token = h("input", {
    type: "password",
    required: "",
    autofocus: "",
    autocomplete: "current-password",
  });
  const problem = h("p", { id: "sign-in-problem", class: "bad", role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await post("session", { token: token.value });
      dialog.close();
    } catch (error) {
      problem.textContent = error.status === 401 ? t("signIn.wrong") : troubleText(error);
      token.value = "";
    }
  };
  const form = h(
    "form",
    { onsubmit },
    h("input", { name: "username", value: "stream-al", autocomplete: "username", hidden: "" }),
    h("label", {}, t("signIn.token"), token),
    problem,
    h("div", { class: "actions" }, h("button", { class: "primary" }, t("signIn.title"))),
  );
  const dialog = openDialog({ id: "sign-in", class: "small" }, t("signIn.title"), form);
}

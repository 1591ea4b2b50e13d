import { get } from "../api.js";
import { h } from "../dom.js";
import { actionForm } from "../parts/actions.js";
import { field } from "../parts/fields.js";
import { card, heading, notice } from "../parts/layout.js";
import { interruption, signIn } from "../session.js";

/** A key that can only read rankings is refused everything else, even its own description. */
async function identityOf(key) {
  try {
    return await get("me", { key });
  } catch (error) {
    if (error.status !== 403) throw error;
    await get("rankings?limit=1", { key });
    return { scopes: ["rankings:read"] };
  }
}

export function signInPage() {
  const input = h("input", {
    type: "password",
    required: true,
    "data-focus": true,
    autocomplete: "off",
  });
  const submit = async () => {
    const key = input.value.trim();
    if (/[^!-~]/.test(key)) throw new Error("That is not a key. Copy it again, whole and alone.");
    signIn(key, await identityOf(key));
  };
  const hint = "It is kept in this tab until you sign out or close it.";
  return h(
    "div",
    { class: "narrow" },
    heading("Sign in", {
      summary:
        "Find the few variables worth collecting, and test them against the clinicians' list.",
    }),
    interruption() &&
      h(
        "div",
        { role: "status" },
        notice(
          "warn",
          h("strong", {}, interruption()),
          " Sign in again to carry on. Whatever you had typed is kept.",
        ),
      ),
    card(null, actionForm(field("API key", input, hint), "Sign in", submit)),
    h(
      "p",
      { class: "hint" },
      "No key? Ask your administrator. If that is you, ",
      h("code", {}, "featpick serve"),
      " says at start where yours is kept.",
    ),
  );
}

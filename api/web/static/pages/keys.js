import { path, post, send } from "../api.js";
import { h, replace } from "../dom.js";
import { openDraft } from "../drafts.js";
import { time } from "../format.js";
import { actionButton, actionForm, confirmation } from "../parts/actions.js";
import {
  checkField,
  choiceField,
  field,
  fieldGroup,
  fieldRow,
  textField,
} from "../parts/fields.js";
import { badge, card, heading, link, notice } from "../parts/layout.js";
import { liveTable } from "../parts/tables.js";
import { caller } from "../session.js";

const SCOPES = {
  "datasets:write": "Upload and delete datasets",
  "experiments:run": "Run experiments",
  "reports:read": "Read reports",
  "rankings:read": "Read rankings",
  "rankings:publish": "Publish rankings",
  "predictions:run": "Score patients with published models",
  "audit:read": "Read the audit trail",
  "metrics:read": "Read the service's metrics",
  admin: "Everything, and manage keys",
};
const STATE_STYLES = { active: "succeeded", expired: "warn", revoked: "bad" };

export async function keysPage() {
  const list = await liveTable(
    "keys",
    columns(() => list.refresh()),
    "No key yet.",
  );
  const newKey = h("div");
  const showForm = () =>
    replace(
      newKey,
      keyForm(async (created) => {
        replace(newKey, secretNotice(created, showForm));
        newKey.querySelector("input").select();
        await list.refresh();
      }),
    );
  showForm();
  return [
    heading("Keys", {
      summary:
        "Give each person or system a key of its own, so that the audit trail can tell them apart.",
    }),
    card("New key", newKey),
    card("Existing keys", list.element),
  ];
}

const columns = (refresh) => ({
  Name: ({ id, name }) => [
    h("strong", {}, name),
    h("div", { class: "hint" }, link("What it did", path`#/audit?actor=${id}`)),
  ],
  Project: ({ project }) => project,
  May: ({ scopes }) => scopes.map((scope) => h("div", {}, SCOPES[scope] ?? scope)),
  Created: ({ created_at }) => time(created_at),
  State: ({ state, expires_at, revoked_at }) => [
    badge(state, STATE_STYLES[state]),
    h(
      "div",
      { class: "hint" },
      state === "active"
        ? expires_at
          ? `until ${time(expires_at)}`
          : "no expiry"
        : time(revoked_at ?? expires_at),
    ),
  ],
  Action: (key) =>
    key.state === "active" &&
    h(
      "button",
      {
        class: "small",
        "aria-label": `Revoke ${key.name}`,
        onclick: () => askToRevoke(key, refresh),
      },
      "Revoke",
    ),
});

function keyForm(onCreated) {
  const { project, projects, administers_service } = caller();
  const draft = openDraft(`key ${project}`, { project });
  const { answers } = draft;
  const fields = [
    fieldRow(
      textField("Whose key", answers, "name", {
        required: true,
        maxlength: 200,
        placeholder: "A person or a system",
      }),
      administers_service &&
        choiceField("Project", answers, "project", {
          choices: projects.map((name) => [name, name]),
        }),
      textField("Last day (optional)", answers, "lastDay", { type: "date" }),
    ),
    fieldGroup(
      "It may",
      null,
      h(
        "div",
        { class: "checks" },
        Object.entries(SCOPES).map(([scope, text]) => checkField(text, answers, "scopes", scope)),
      ),
    ),
  ];
  return actionForm(
    fields,
    "Create key",
    async () => {
      const { lastDay, ...json } = answers;
      if (!json.scopes?.length) throw new Error("Tick at least one thing that the key may do.");
      if (lastDay) json.expires_at = new Date(`${lastDay}T23:59:59`).toISOString();
      await onCreated(await post("keys", { json, undone: "no key was created" }));
    },
    { draft },
  );
}

function secretNotice({ name, key }, onDone) {
  const secret = h("input", { readonly: true, value: key, class: "secret" });
  // The clipboard exists only over HTTPS and on this machine. Elsewhere the key is still selected.
  const copy =
    navigator.clipboard &&
    actionButton("Copy", () => navigator.clipboard.writeText(key), "primary");
  return notice(
    "info",
    field(`The key for ${name}`, secret, "Hand it over now: it cannot be shown again."),
    h("div", { class: "actions" }, copy, h("button", { onclick: onDone }, "Done")),
  );
}

function askToRevoke({ id, name }, refresh) {
  const consequence = h(
    "p",
    {},
    "It is refused from its next request on, for good. What it made stays.",
    id === caller().id && h("strong", {}, " You are signed in with this key."),
  );
  confirmation(
    `Revoke the key “${name}”?`,
    consequence,
    "Revoke key",
    async () => {
      await send("DELETE", path`keys/${id}`, { undone: "no other key was revoked" });
      await refresh();
    },
    { style: "danger" },
  );
}

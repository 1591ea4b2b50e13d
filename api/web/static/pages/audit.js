import { withQuery } from "../api.js";
import { h } from "../dom.js";
import { exactTime } from "../format.js";
import { actionForm } from "../parts/actions.js";
import { choiceField, fieldRow, textField } from "../parts/fields.js";
import { badge, card, heading, link, linkButton } from "../parts/layout.js";
import { pagedTable } from "../parts/tables.js";
import { caller } from "../session.js";

/** The actions that an auditor looks for. Any other is shown as its route. */
const ACTIONS = {
  "POST /datasets": "Upload a dataset",
  "GET /datasets": "List datasets",
  "GET /datasets/{id}": "Open a dataset",
  "PUT /datasets/{id}/dictionary": "Change a dictionary",
  "DELETE /datasets/{id}": "Delete a dataset",
  "POST /experiments": "Start an experiment",
  "GET /experiments": "List experiments",
  "GET /experiments/{id}": "Open an experiment",
  "GET /experiments/{id}/report": "Read a report",
  "GET /experiments/{id}/results": "Read results",
  "POST /experiments/{id}/cancel": "Cancel an experiment",
  "DELETE /experiments/{id}": "Delete an experiment",
  "GET /rankings": "List rankings",
  "GET /rankings/{name}": "Fetch a ranking",
  "POST /rankings/{name}/versions": "Publish a version",
  "PUT /rankings/{name}": "Change the served version",
  "POST /rankings/{name}/withdrawal": "Withdraw a ranking",
  "PUT /rankings/{name}/readers": "Change a ranking's readers",
  "GET /rankings/{name}/model": "Fetch a model",
  "POST /rankings/{name}/predictions": "Score patients",
  "POST /rankings/{name}/validations": "Start a validation",
  "POST /validations/{id}/publication": "Publish a recalibrated model",
  "GET /me": "Sign in",
  "POST /keys": "Create a key",
  "DELETE /keys/{id}": "Revoke a key",
  "POST /projects": "Create a project",
  "GET /audit": "Read the audit trail",
};
const OUTCOME_STYLES = { succeeded: "succeeded", denied: "bad", failed: "warn" };
const FILTERS = ["action", "outcome", "project", "actor", "resource", "request_id"];

/** The filters are in the address, so that a view can be reloaded or passed on. */
export async function auditPage({ query, reload }) {
  const filters = Object.fromEntries(
    FILTERS.filter((name) => query.get(name)).map((name) => [name, query.get(name)]),
  );
  const narrowed = (text, more) => link(text, withQuery("#/audit", { ...filters, ...more }));
  const columns = {
    When: ({ time }) => h("span", { class: "unbroken" }, exactTime(time)),
    Who: ({ actor, actor_name, project, address }) => [
      actor ? narrowed(actor_name ?? actor, { actor }) : "Unknown caller",
      h("div", { class: "hint" }, [project, address].filter(Boolean).join(" · ")),
    ],
    Action: ({ action, resource, version }) => [
      ACTIONS[action] ?? action,
      resource &&
        h(
          "div",
          { class: "hint" },
          narrowed(resource, { resource }),
          version && `, version ${version}`,
        ),
    ],
    Outcome: ({ outcome, status }) => [
      badge(outcome, OUTCOME_STYLES[outcome]),
      outcome !== "succeeded" && status && ` ${status}`,
    ],
  };
  return [
    heading("Audit trail", {
      summary: "Who did what, reads and refusals too. The newest comes first.",
    }),
    card(null, filterForm({ ...filters }, reload)),
    card(
      null,
      await pagedTable(withQuery("audit", filters), columns, "Nothing matches these filters."),
    ),
  ];
}

function filterForm(filters, reload) {
  const { administers_service, projects } = caller();
  const among = (choices) => ({ choices: [[undefined, "Any"], ...choices] });
  const themselves = (names) => names.map((name) => [name, name]);
  const beside = Object.keys(filters).length > 0 && linkButton("Clear", "#/audit");
  const fields = [
    fieldRow(
      choiceField("Action", filters, "action", among(Object.entries(ACTIONS))),
      choiceField("Outcome", filters, "outcome", among(themselves(Object.keys(OUTCOME_STYLES)))),
      administers_service &&
        choiceField("Project", filters, "project", among(themselves(projects))),
    ),
    fieldRow(
      textField("Caller's id", filters, "actor"),
      textField("Resource", filters, "resource", { placeholder: "/rankings/icu" }),
      textField("Request id", filters, "request_id"),
    ),
  ];
  return actionForm(
    fields,
    "Filter",
    () => {
      const address = withQuery("#/audit", filters);
      return address === location.hash ? reload() : (location.hash = address);
    },
    { beside },
  );
}

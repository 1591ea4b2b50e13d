import { get, post } from "../api.js";
import { h } from "../dom.js";
import { openDraft } from "../drafts.js";
import { time } from "../format.js";
import { actionForm } from "../parts/actions.js";
import { nameField } from "../parts/fields.js";
import { badge, card, heading } from "../parts/layout.js";
import { pagedTable } from "../parts/tables.js";
import { caller, updateCaller } from "../session.js";

export async function projectsPage({ reload }) {
  const draft = openDraft("project");
  const create = async () => {
    await post("projects", { json: draft.answers, undone: "no project was created" });
    draft.discard();
    updateCaller({ projects: (await get("me")).projects });
    await reload();
  };
  const workIn = (project) => {
    updateCaller({ project });
    location.hash = "#/datasets";
  };
  const columns = {
    Name: ({ name }) => [
      h("strong", {}, name),
      name === caller().project && [" ", badge("you are here", "running")],
    ],
    Created: ({ created_at }) => time(created_at),
    Action: ({ name }) =>
      name !== caller().project &&
      h("button", { class: "small", onclick: () => workIn(name) }, `Work in ${name}`),
  };
  return h(
    "div",
    { class: "medium" },
    heading("Projects", {
      summary:
        "A team's datasets, experiments and keys belong to its project, and no other project sees them.",
    }),
    card(null, await pagedTable("projects", columns)),
    card(
      "New project",
      actionForm(nameField("Project name", draft.answers, "name"), "Create project", create, {
        draft,
      }),
    ),
  );
}

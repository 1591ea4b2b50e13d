// The buttons that change what a ranking serves, or to whom. Each asks for a reason.
import { path, send } from "../api.js";
import { h } from "../dom.js";
import { openDraft } from "../drafts.js";
import { caller } from "../session.js";
import { confirmation } from "./actions.js";
import { choiceField, listField, textField } from "./fields.js";

/** `state` is the ranking's, and `version` the one that the page shows. */
export const changeButtons = (state, version, reload) => [
  (state.withdrawn || version !== state.version) &&
    changeButton(state, serving(state, version), reload),
  changeButton(state, sharing(state), reload),
  !state.withdrawn && changeButton(state, withdrawal(state), reload),
];

function serving({ name, version: current, withdrawn }, version) {
  const verb = withdrawn ? "Restore" : `Roll ${version < current ? "back" : "forward"} to`;
  return {
    text: `${verb} version ${version}`,
    buttonStyle: "primary",
    content: () =>
      h("p", {}, `Systems that fetch ${name} get version ${version} at once. No version is lost.`),
    submitText: "Make it current",
    request: () => ["PUT", path`rankings/${name}`, { version }],
  };
}

const withdrawal = ({ name }) => ({
  text: "Withdraw",
  title: `Withdraw ${name}?`,
  content: () =>
    h(
      "p",
      {},
      "Systems that fetch it get an error with your reason instead. Its versions are kept, and it can be restored.",
    ),
  submitText: "Withdraw ranking",
  style: "danger",
  request: () => ["POST", path`rankings/${name}/withdrawal`, {}],
});

const sharing = ({ name, readers }) => ({
  text: "Share",
  title: `Who may read ${name}?`,
  initial: readers.includes("*")
    ? { audience: "all" }
    : { audience: readers.length ? "some" : "own", readers },
  content(answers) {
    const named = listField("Other projects", answers, "readers", {
      hint: "Their names, with commas between.",
    });
    const onchange = () => (named.hidden = answers.audience !== "some");
    const choices = [
      ["own", `Only ${caller().project}`],
      ["some", "Some other projects too"],
      ["all", "Every project"],
    ];
    onchange();
    return [choiceField("Readers", answers, "audience", { choices, onchange }), named];
  },
  submitText: "Save",
  request: ({ audience, readers = [] }) => [
    "PUT",
    path`rankings/${name}/readers`,
    { readers: { own: [], some: readers, all: ["*"] }[audience] },
  ],
});

// If-Match makes the change fail if someone else has changed the ranking since it was shown.
function changeButton({ name, etag }, change, reload) {
  const { text, title = `${text}?`, buttonStyle, style = "primary", submitText } = change;
  const onclick = () => {
    const draft = openDraft(`ranking ${name} ${text}`, { ...change.initial });
    const { answers } = draft;
    const content = [
      change.content(answers),
      textField("Reason", answers, "reason", { required: true, maxlength: 2000 }),
    ];
    confirmation(
      title,
      content,
      submitText,
      async () => {
        const [method, url, fields] = change.request(answers);
        const json = { ...fields, reason: answers.reason };
        try {
          await send(method, url, {
            json,
            headers: { "If-Match": etag },
            undone: "nothing was changed",
          });
        } catch (error) {
          if (error.status === 412)
            document.querySelector("dialog").addEventListener("close", reload);
          throw error;
        }
        await reload();
      },
      { style, draft },
    );
  };
  return h("button", { class: buttonStyle, onclick }, text);
}

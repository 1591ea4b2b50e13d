// Buttons, forms and dialogs that call the service: one call at a time, its failure shown in place.
import { h, uniqueId } from "../dom.js";

export function actionButton(text, action, style = "") {
  const failure = failureNotice();
  const button = h("button", { type: "button", class: style }, text);
  button.addEventListener("click", () => attempt(action, button, failure));
  return h("span", { class: "action" }, button, failure);
}

/** `action` gets the form. A `draft` is saved at each edit, and discarded once `action` succeeds. */
export function actionForm(content, submitText, action, { style = "primary", beside, draft } = {}) {
  const failure = failureNotice();
  const button = h("button", { class: style }, submitText);
  const act = async () => {
    await action(form);
    draft?.discard();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(act, button, failure);
  };
  const form = h(
    "form",
    { onsubmit, oninput: draft?.save, onchange: draft?.save },
    content,
    failure,
    h("div", { class: "actions" }, button, beside),
  );
  // The browser cannot point at a faulty field inside a closed section.
  form.addEventListener(
    "invalid",
    ({ target }) => target.closest("details")?.setAttribute("open", ""),
    true,
  );
  return form;
}

/** Says that a form holds a draft, and offers to start afresh. */
export function draftNotice(draft, reload, news) {
  const onclick = () => {
    draft.discard();
    reload();
  };
  return (
    draft.wasKept &&
    h(
      "p",
      { class: "notice info" },
      news && h("strong", {}, news),
      "This form holds changes that you have not sent yet. ",
      h("button", { type: "button", class: "small", onclick }, "Discard them"),
    )
  );
}

/** Ask before doing what cannot be taken back quietly. `options` are those of `actionForm`. */
export function confirmation(title, content, submitText, action, options) {
  const id = uniqueId();
  const dialog = h("dialog", { "aria-labelledby": id, onclose: () => dialog.remove() });
  const beside = h("button", { type: "button", onclick: () => dialog.close() }, "Go back");
  const act = async () => {
    await action();
    dialog.close();
  };
  dialog.append(
    h("h2", { id }, title),
    actionForm(content, submitText, act, { beside, ...options }),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  (dialog.querySelector("input") ?? beside).focus();
}

export function download(blob, fileName) {
  // As opaque bytes, so that no browser shows a report as a page of this origin.
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  h("a", { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

const failureNotice = () => h("p", { class: "notice bad", role: "alert" });

// aria-disabled, because a disabled button would lose the keyboard's focus.
async function attempt(action, button, failure) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  failure.textContent = "";
  try {
    await action();
  } catch (error) {
    failure.textContent = error.message;
  } finally {
    button.ariaDisabled = null;
  }
}

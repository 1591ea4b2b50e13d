// What was typed into a form, kept in this tab until it is sent or the user signs out.

/** The answers kept under `name`, or else `initial`. Fields write straight into `answers`. */
export function openDraft(name, initial = {}) {
  const item = `featpick.draft.${name}`;
  const kept = JSON.parse(sessionStorage.getItem(item));
  const state = kept ?? { answers: initial };
  const save = () => sessionStorage.setItem(item, JSON.stringify(state));
  return {
    answers: state.answers,
    wasKept: kept !== null,
    save,
    discard: () => sessionStorage.removeItem(item),

    /** The same key for the same request, even after a reload, so that a retry does it only once. */
    idempotencyKey(request) {
      const text = JSON.stringify(request);
      if (state.sent?.text !== text) {
        state.sent = { text, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
        save();
      }
      return state.sent.key;
    },
  };
}

// The key lives in this tab alone. It is no cookie, so another site's request cannot carry it.
const CALLER = "featpick.caller";
const INTERRUPTION = "featpick.interruption";

export const caller = () => JSON.parse(sessionStorage.getItem(CALLER));

export const can = (scope) => caller()?.scopes.includes(scope) ?? false;

/** Why the last session ended, if the user did not end it. */
export const interruption = () => sessionStorage.getItem(INTERRUPTION);

/** `identity` is the service's description of the key: its name, scopes and project. */
export function signIn(key, identity) {
  sessionStorage.setItem(CALLER, JSON.stringify({ ...identity, key }));
  sessionStorage.removeItem(INTERRUPTION);
  announce();
}

/** Note a change to the caller's `project`, or to the `projects` that they may work in. */
export const updateCaller = (changes) =>
  sessionStorage.setItem(CALLER, JSON.stringify({ ...caller(), ...changes }));

/** Forget a key that the service now refuses. Drafts stay, for after the next sign-in. */
export function interrupt(reason) {
  sessionStorage.removeItem(CALLER);
  sessionStorage.setItem(INTERRUPTION, reason);
  announce();
}

/** Forget the key and every draft. */
export function signOut() {
  sessionStorage.clear();
  announce();
}

const announce = () => dispatchEvent(new Event("sessionchange"));

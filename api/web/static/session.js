// The key lives in this tab alone. It is no cookie, so another site's request cannot carry it.
const ITEM = "featpick.caller";

export const caller = () => JSON.parse(sessionStorage.getItem(ITEM));

export const can = (scope) => caller()?.scopes.includes(scope) ?? false;

export function signIn(key, scopes) {
  sessionStorage.setItem(ITEM, JSON.stringify({ key, scopes }));
  dispatchEvent(new Event("sessionchange"));
}

export function signOut() {
  sessionStorage.removeItem(ITEM);
  dispatchEvent(new Event("sessionchange"));
}

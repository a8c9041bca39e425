// The address holds a recording's instant or turn, so that it can be reloaded and passed on.

const QUIET_MS = 200; // Browsers refuse an address that changes at every move of the pointer.
let writing;

export function writeAddress(fields) {
  clearTimeout(writing);
  writing = setTimeout(() => history.replaceState(null, "", `#${new URLSearchParams(fields)}`), QUIET_MS);
}

export function followAddress(go) {
  const read = () => go(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  addEventListener("hashchange", read);
  read();
}

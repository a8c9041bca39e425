// The token, which the tab keeps until it closes or signs out.
import { $, show } from "./dom.js";
import { request } from "./requests.js";

const KEPT = `ambient token ${location.pathname}`;
const OUTDATED = "The server no longer takes the token that you gave. It may have restarted with a new one.";

export const keptToken = () => sessionStorage.getItem(KEPT) ?? "";

export function signOut() {
  sessionStorage.removeItem(KEPT);
  location.reload();
}

/** A link may have its token percent-encoded, and a token may itself have a `%`. */
function spellings(given) {
  try {
    return [...new Set([decodeURIComponent(given), given])];
  } catch {
    return [given];
  }
}

async function firstAccepted([given, ...others]) {
  const token = given.trim();
  try {
    if (!/^[!-~]*$/.test(token)) throw new Error("A token has no spaces, curly quotes or other special characters. Paste it alone.");
    await request("status", token);
    return token;
  } catch (error) {
    if (others.length && error.status !== 403) return firstAccepted(others);
    throw error;
  }
}

/** Ends once the server takes a token, or a proxy supplies one. */
export function signedIn() {
  return new Promise((done) => {
    /** `ifUnknown` is said in place of the usual refusal. */
    async function attempt(tokens, ifUnknown) {
      try {
        const token = await firstAccepted(tokens);
        if (token) sessionStorage.setItem(KEPT, token);
      } catch (error) {
        if (error.status) sessionStorage.removeItem(KEPT);
        const reason = error.status === 401 ? ifUnknown ?? error.message : error.message;
        if (reason) show("hint", reason, "critical");
        $("sign-in").hidden = false;
        return $("token").focus();
      }
      $("sign-in").reset();
      $("sign-in").hidden = true;
      done();
    }

    function readLink() {
      const given = location.hash.match(/^#token=(.+)/)?.[1];
      if (!given) return attempt([keptToken()], keptToken() && OUTDATED);
      history.replaceState(null, "", location.pathname + location.search);
      attempt(spellings(given));
    }

    $("sign-in").onsubmit = (event) => {
      event.preventDefault();
      attempt([$("token").value]);
    };
    addEventListener("hashchange", readLink);
    readLink();
  });
}

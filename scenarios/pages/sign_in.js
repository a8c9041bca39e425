// The token, which the tab keeps until it closes or signs out.
import { $, show } from "./dom.js";
import { request } from "./requests.js";

const KEPT = `ambient token ${location.pathname}`;

export const keptToken = () => sessionStorage.getItem(KEPT) ?? "";

export function signOut() {
  sessionStorage.removeItem(KEPT);
  location.reload();
}

/** Ends once the server takes a token, or a proxy supplies one. */
export function signedIn() {
  return new Promise((done) => {
    async function attempt(given, isQuiet = false) {
      const token = given.trim();
      try {
        if (!/^[!-~]*$/.test(token)) throw new Error("A token has no spaces, curly quotes or other special characters. Paste it alone.");
        await request("status", token);
      } catch (error) {
        if (error.status) sessionStorage.removeItem(KEPT);
        if (!(isQuiet && error.status === 401)) show("hint", error.message, "critical");
        $("sign-in").hidden = false;
        return $("token").focus();
      }
      if (token) sessionStorage.setItem(KEPT, token);
      $("sign-in").reset();
      $("sign-in").hidden = true;
      done();
    }

    function readLink() {
      const given = location.hash.match(/^#token=(.+)/)?.[1];
      if (given) history.replaceState(null, "", location.pathname + location.search);
      attempt(given ?? keptToken(), !given && !keptToken());
    }

    $("sign-in").onsubmit = (event) => {
      event.preventDefault();
      attempt($("token").value);
    };
    addEventListener("hashchange", readLink);
    readLink();
  });
}

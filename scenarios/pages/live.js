// The live page: it asks for its view each second, and says at once when that stops working.
import { drawHealth } from "./briefing.js";
import { buttonsThatPost } from "./buttons.js";
import { chosenQuery, drawChoices, followChoice } from "./choice.js";
import { dropSecondClicks, settlingButtons } from "./clicks.js";
import { $, h, show } from "./dom.js";
import { withOpenRows } from "./opening.js";
import { drawPanels } from "./panels.js";
import { request } from "./requests.js";
import { keptToken, signOut, signedIn } from "./sign_in.js";
import { clock, duration } from "./times.js";

const EVERY_MS = 1000;
const SILENT_MS = 3500;
const actions = buttonsThatPost(postEvent);
let latest = null; // The last view, and when it came by each of the browser's clocks.
let trouble = "";
let wakeUp = () => {};

const drawNotice = (content) => settlingButtons(() => show("notice", content));

async function postEvent(event, label, subject) {
  try {
    await request("events", keptToken(), event);
    drawNotice("");
  } catch (error) {
    // It stays until it is dismissed, so it must still be true when the server is back.
    const cause = error.status ? error.message : "No answer came.";
    drawNotice([
      h("span", null, `“${label}” for `, h("bdi", null, subject), ` may not have been done. ${cause}`),
      h("button", { onclick: () => drawNotice("") }, "Dismiss"),
    ]);
  }
  setTimeout(() => wakeUp(), 100);
}

async function followServer() {
  for (;;) {
    const query = chosenQuery();
    const woken = new Promise((wake) => (wakeUp = wake));
    try {
      const view = await request(`view?${withOpenRows(query)}`, keptToken());
      if (query !== chosenQuery()) continue;
      latest = { now: view.now, zone: view.zone, steady: performance.now(), wall: Date.now() };
      trouble = view.running ? "" : "The loop is not running.";
      $("reset").hidden = true;
      settlingButtons(() => {
        drawChoices(view);
        drawPanels(view, query, actions);
      });
    } catch (error) {
      if (error.status === 401) return location.reload(); // Signing in says why.
      trouble = error.message;
      $("reset").hidden = error.status !== 422;
    }
    settlingButtons(drawLink);
    await Promise.race([woken, new Promise((wake) => setTimeout(wake, EVERY_MS))]);
  }
}

function drawLink() {
  // One of the clocks may stand still while this computer sleeps, and the other may be set back.
  const silence = latest ? Math.max(performance.now() - latest.steady, Date.now() - latest.wall) : 0;
  const cause = trouble || (silence > SILENT_MS ? "The server does not answer." : "");
  const last = latest ? `The last update was at ${clock(latest.now)}, ${duration(silence / 1000)} ago.` : "";
  document.body.classList.toggle("stale", Boolean(cause));
  document.title = cause ? "Not live · Ambient awareness" : "Ambient awareness";
  $("warning").hidden = !cause;
  show("cause", cause);
  show("last-update", last && `${last} What is below may no longer be true.`);
  if (cause) drawHealth("UNKNOWN");
  if (cause || latest) show("link", cause ? "not live" : `live · ${clock(latest.now)} ${latest.zone}`, cause ? "critical" : "live");
}

dropSecondClicks();
await signedIn();
$("page").hidden = false;
$("sign-out").hidden = !keptToken();
$("sign-out").onclick = signOut;
followChoice(() => wakeUp());
document.addEventListener("visibilitychange", () => wakeUp());
document.addEventListener("toggle", () => wakeUp(), true);
setInterval(() => settlingButtons(drawLink), 250);
followServer();

// The live page's panels, drawn from one answer of the server.
import { alertRows, remedyRow, silenceRow } from "./alerts.js";
import { drawBriefing, drawHealth } from "./briefing.js";
import { conversationRows } from "./conversations.js";
import { $, h, holdingPlace, patch, show } from "./dom.js";
import { eventRows } from "./events.js";
import { evidenceRow } from "./evidence.js";
import { loadLegend, loadShapes, longestStep } from "./load.js";
import { clock, counted, duration, setClocks, someOf } from "./times.js";
import { turnRow } from "./turns.js";

const MAX_SAMPLES = 720;
const SOURCE_TONES = { ok: "good", stale: "warning", failed: "critical", unavailable: "dim" };
const loadOfRuns = new Map();
let drawnFor = "";

const aside = (key, text) => h("p", { key, class: "dim" }, text);

export function drawPanels(view, query, buttons) {
  // A row that is being read stays when it leaves its list, unless it may have been erased.
  const subject = `${view.run} ${view.erasures} ${query}`;
  const spares = subject === drawnFor;
  drawnFor = subject;
  setClocks([[0, view.offset]]);
  drawHealth(view.health);
  drawBriefing(view.briefing, view.user);
  drawAlerts(view, buttons);
  holdingPlace($("turns"), () => patch($("turns"), [
    view.turns.map((turn) => turnRow(turn, view.now)),
    !view.turns.length && aside("none", view.others_have_turns
      ? "This user has no recent turn. Other users have: choose one, or include them all."
      : "There is no recent turn."),
  ], spares));
  $("conversations-panel").hidden = !view.conversations.total;
  holdingPlace($("conversations"), () => patch($("conversations"), conversationRows(view.conversations, view.now), spares));
  patch($("events"), eventRows(view.events, view.now), spares);
  drawSources(view.sources);
  drawLoad(view);
  $("faults-panel").hidden = !view.faults.length;
  patch($("faults"), view.faults.map(({ name, text }) => h("p", { key: name }, h("strong", null, h("bdi", null, name)), ": ", h("bdi", null, text))));
}

function drawAlerts({ alerts, now }, buttons) {
  $("find").hidden = alerts.total <= 5 && !$("find").value && document.activeElement !== $("find");
  show("alert-count", someOf(alerts.total, alerts.unfiltered));
  patch($("alerts"), [
    alerts.remedies.map((each) => remedyRow(each, buttons)),
    alerts.has_untracked && h("p", { key: "untracked", class: "warning" }, "There were too many problems to track them all."),
    alertRows(alerts, now, buttons, evidenceRow),
    !alerts.total && aside("none", $("find").value ? "No alert has that in it." : "No problem stands."),
    alerts.of_others && aside("others", `Other users have ${counted(alerts.of_others, "alert")} of their own.`),
    alerts.silences.map((each) => silenceRow(each, now, buttons)),
  ]);
}

function drawSources(sources) {
  patch($("sources"), [
    sources.map(({ name, state, age, detail }, index) => h("div", { key: index, class: "source" },
      h("bdi", null, name),
      h("span", { class: SOURCE_TONES[state] }, state),
      h("span", { class: "dim" }, age === null ? "" : `${duration(age)} ago`),
      detail && h("bdi", { class: "dim detail" }, detail))),
    !sources.length && aside("none", "No source is running."),
  ]);
}

function drawLoad({ run, load, now }) {
  loadOfRuns.set(run, load.map((sample, index) => [...sample, index === 0]));
  const samples = [...loadOfRuns.values()].flat().slice(-MAX_SAMPLES);
  patch($("chart"), loadShapes(samples, samples[0]?.[0], now));
  show("legend", loadLegend(load.at(-1), now, longestStep(samples)));
  show("span", samples.length ? `0 to 100%, from ${clock(samples[0][0], now)} to ${clock(now)}` : "There is no sample yet.");
}

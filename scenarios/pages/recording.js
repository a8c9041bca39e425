// The page of a recording. It shows one frame: how things stood at one instant.
import { followAddress, writeAddress } from "./address.js";
import { alertRows } from "./alerts.js";
import { drawBriefing, drawHealth } from "./briefing.js";
import { itemsOf, lastUpTo, unpack } from "./chunks.js";
import { dropSecondClicks } from "./clicks.js";
import { $, h, patch, show } from "./dom.js";
import { eventRows } from "./events.js";
import { turnsWith } from "./search.js";
import { Timeline } from "./timeline.js";
import { clock, counted, dateAndClock, setClocks, someOf } from "./times.js";
import { turnRow } from "./turns.js";

const EVENTS_SHOWN = 60;
const TURNS_SHOWN = 20;
const summary = await unpack("summary");
const timeline = new Timeline(summary, goTo);
const allTurns = summary.turns.map((turn, place) => ({ ...turn, place }));
let foundTurns = allTurns;
let current = 0;
let chosenTurn; // The briefing is then that of its user and profile.
let drawing = 0;

const placesFrom = (first, end) => Array.from({ length: end - first }, (_, index) => first + index).reverse();
const lastTurnUpTo = (frame) => lastUpTo(foundTurns, frame, (turn) => turn.frame);

/** The frame or the turn that each button leads to, if there is one. */
const STEPS = {
  "previous-change": () => summary.changes[lastUpTo(summary.changes, current - 1)],
  "next-change": () => summary.changes[lastUpTo(summary.changes, current) + 1],
  "previous-turn": () => foundTurns[lastTurnUpTo(current - 1)],
  "next-turn": () => foundTurns[lastTurnUpTo(current) + 1],
};
const KEYS = {
  ArrowLeft: () => current - 1,
  ArrowRight: () => current + 1,
  Home: () => 0,
  End: () => Infinity,
};

function goTo(frame, turn) {
  [current, chosenTurn] = [Math.max(0, Math.min(frame, summary.times.length - 1)), turn];
  writeAddress(turn ? { turn: turn.id } : { at: summary.times[current] });
  return drawFrame();
}

async function goToTurn(turn) {
  await goTo(turn.frame, turn);
  for (const row of $("turns").querySelectorAll("details")) row.open = row.classList.contains("current");
  $("turns").scrollTop = $("turns").querySelector(".current")?.offsetTop ?? 0;
}

async function drawFrame() {
  const [mine, now] = [++drawing, summary.times[current]];
  timeline.moveTo(now);
  const chunk = await unpack(`frames-${Math.floor(current / summary.chunk)}`);
  if (mine !== drawing) return; // The cursor has moved on.
  const upToHere = chunk.slice(0, (current % summary.chunk) + 1);
  const shown = upToHere.at(-1);
  const places = placesFrom(Math.max(0, shown.events - EVENTS_SHOWN), shown.events);
  const [events, turns, [chosen]] = await Promise.all([
    itemsOf("events", summary.chunk, places), withTexts(turnsToShow()), withTexts(chosenTurn ? [chosenTurn] : []),
  ]);
  if (mine !== drawing) return;
  show("instant", dateAndClock(now));
  drawHealth(shown.health);
  const isAnothers = chosen && (chosen.user !== summary.user || chosen.briefing.profile !== shown.profile);
  if (isAnothers) drawBriefing(chosen.briefing, chosen.user);
  else drawBriefing(shown, summary.user, shown.change.added);
  drawChange(isAnothers ? {} : shown.change, now);
  const { alerts } = upToHere.findLast((each) => each.alerts);
  patch($("alerts"), [alertRows(alerts, now), !alerts.total && h("p", { key: "none", class: "dim" }, "No problem stands.")]);
  patch($("events"), eventRows({ rows: events.map((each, index) => ({ ...each, id: places[index] })), total: shown.events }, now));
  drawTurns(turns, now);
  for (const [id, step] of Object.entries(STEPS)) $(id).disabled = step() === undefined;
}

/** The last ones up to this frame. Before the first, or in a search, later ones too. */
function turnsToShow() {
  const end = Math.min(foundTurns.length, Math.max(lastTurnUpTo(current) + 1, $("find").value.trim() ? TURNS_SHOWN : 0));
  return foundTurns.slice(Math.max(0, end - TURNS_SHOWN), end).reverse();
}

async function withTexts(turns) {
  const texts = await itemsOf("turns", summary.chunk, turns.map((turn) => turn.place));
  return turns.map((turn, index) => ({ ...turn, ...texts[index] }));
}

function drawTurns(turns, now) {
  const none = !summary.keeps_turns ? "This file lacks what its turns were told."
    : !allTurns.length ? "No turn was taken." : foundTurns.length ? "No turn has been taken yet." : "No turn has that in it.";
  patch($("turns"), [
    turns.map((turn) => turnRow(turn, now, {
      style: turn.frame === current ? "current" : "",
      extra: turn.id !== chosenTurn?.id && h("button", { onclick: () => goToTurn(turn) }, "Go to this instant"),
    })),
    !turns.length && h("p", { key: "none", class: "dim" }, none),
    turns.length && turns.length < foundTurns.length
      && h("p", { key: "more", class: "dim" }, `and ${counted(foundTurns.length - turns.length, "turn")} at other instants`),
  ]);
  show("turn-count", someOf(foundTurns.length, allTurns.length));
}

async function findTurns() {
  const words = $("find").value.trim();
  const isWanted = () => words === $("find").value.trim();
  show("turn-count", "searching…");
  const found = words ? await turnsWith(words, allTurns, summary.chunk, isWanted) : allTurns;
  if (!isWanted()) return;
  foundTurns = found;
  drawFrame();
}

function drawChange({ at, removed }, now) {
  $("change").hidden = at === undefined;
  if (at === undefined) return;
  show("changed-at", `The last change was at ${clock(at, now)}.${removed.length ? " Before it:" : ""}`);
  patch($("removed"), removed.map((line) => h("del", null, `${line}\n`)));
}

setClocks(summary.clocks);
document.title = `${summary.name} · Ambient awareness`;
show("file", [h("bdi", null, summary.name), summary.keeps_turns && ` · ${counted(allTurns.length, "turn")}`]);
$("warnings").hidden = !summary.warnings.length;
show("warnings", summary.warnings.map((text) => h("p", null, text)));
for (const [id, step] of Object.entries(STEPS)) {
  $(id).onclick = () => step() !== undefined && (id.endsWith("turn") ? goToTurn : goTo)(step());
}
$("find").oninput = findTurns;
dropSecondClicks();
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select") || event.altKey || event.metaKey || event.shiftKey;
  if (isTyping || !KEYS[event.key] || (!event.key.startsWith("Arrow") && event.target !== $("strip"))) return;
  event.preventDefault();
  goTo(KEYS[event.key]());
});
followAddress(({ turn: id, at = Infinity }) => {
  const turn = allTurns.find((each) => each.id === id);
  [$("find").value, foundTurns] = [turn ? "" : id ?? "", allTurns]; // A search then says that there is no such turn.
  if (turn) return goToTurn(turn);
  [current, chosenTurn] = [Math.max(0, lastUpTo(summary.times, Number(at))), undefined];
  findTurns();
});

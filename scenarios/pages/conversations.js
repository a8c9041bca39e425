// Coding agents' conversations, each of which opens to what it was told and what was held.
import { h } from "./dom.js";
import { openingRow } from "./opening.js";
import { clock, counted } from "./times.js";

const ENTRY_KINDS = { told: "Told", held: "A call was held", asked: "The person was asked about a call" };

export function conversationRows({ rows, total }, now) {
  return [
    rows.map((each) => conversationRow(each, now)),
    total > rows.length && h("p", { key: "more", class: "dim" }, `and ${counted(total - rows.length, "earlier conversation")}`),
  ];
}

function conversationRow({ id, at, agent, name, project, counts, entries }, now) {
  const summary = [
    h("time", null, clock(at, now)),
    h("bdi", { class: "tag" }, agent),
    h("code", { class: "prompt" }, h("bdi", null, name)),
    ["held", "asked"].map((kind) => counts[kind] && h("span", { class: "pill warning" }, `${counts[kind]} ${kind}`)),
    h("span", { class: "dim size" }, `told ${counted(counts.told, "time")}`),
  ];
  return openingRow(id, "turn", summary, entries && [
    h("p", { class: "dim" }, "In ", h("bdi", null, project)),
    entries.map(({ at, kind, text }, index) => h("div", { key: `${at} ${entries[index - 1]?.at === at && index}` },
      h("h3", { class: kind !== "told" && "warning" }, `${ENTRY_KINDS[kind] ?? "Logged"} at ${clock(at, now)}`),
      h("pre", { class: "told" }, text))),
  ]);
}

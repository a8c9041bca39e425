// What happened, in words, the newest first.
import { h } from "./dom.js";
import { clock, counted } from "./times.js";

export function eventRows({ rows, total, has_lost }, now) {
  return [
    rows.map((event) => h("p", { key: event.id, class: "event" },
      h("time", null, clock(event.at, now)),
      h("span", { class: event.tone }, event.user && h("bdi", { class: "tag" }, event.user), h("bdi", null, event.text)))),
    total > rows.length && h("p", { key: "more", class: "dim" }, `and ${counted(total - rows.length, "earlier event")}`),
    has_lost && h("p", { key: "lost", class: "dim" }, "Some older events were not kept."),
    !rows.length && !has_lost && h("p", { key: "none", class: "dim" }, "Nothing has happened yet."),
  ];
}

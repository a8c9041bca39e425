// All that may diagnose an alert.
import { h } from "./dom.js";
import { openingRow } from "./opening.js";

export function evidenceRow({ id, evidence }) {
  return openingRow(`alert ${id}`, "evidence", "Evidence", evidence && [
    evidence.map(({ title, body }) => h("div", null, h("p", null, h("bdi", null, title)), body && h("pre", { class: "told" }, body))),
    !evidence.length && h("p", { class: "dim" }, "Nothing more is known of it."),
  ]);
}

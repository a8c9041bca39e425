// Rows whose long texts the server sends only while they are open.
import { h } from "./dom.js";

/** `texts` is missing until they have come. */
export function openingRow(id, style, summary, texts) {
  return h("details", { key: id, class: style, "data-open": encodeURIComponent(id) },
    h("summary", null, summary),
    texts ?? h("p", { key: "waiting", class: "dim" }, "Asking the server…"));
}

export function withOpenRows(query) {
  const all = new URLSearchParams(query);
  for (const row of document.querySelectorAll("[open][data-open]")) all.append("open", decodeURIComponent(row.dataset.open));
  return all;
}

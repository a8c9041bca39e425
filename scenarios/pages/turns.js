// Turns, each of which opens to the exact text that it was given.
import { h } from "./dom.js";
import { clock, counted } from "./times.js";

export function turnRow(turn, now, { style, extra } = {}) {
  const sizes = [counted(turn.tokens, "token"), turn.updates && counted(turn.updates, "update")];
  const lacksContext = turn.parts[0].is_update; // Such a row must not replace one that has it.
  return h("details", { key: `${turn.id} ${lacksContext}`, class: `turn ${style ?? ""}`, "data-turn": turn.id },
    h("summary", null,
      h("time", null, clock(turn.at, now)),
      h("bdi", { class: "tag" }, turn.user),
      h("bdi", { class: "prompt" }, turn.prompt ?? ""),
      h("span", { class: "dim size" }, sizes.filter(Boolean).join(", "))),
    h("p", { class: "line dim" }, h("span", null, "Turn ", h("code", null, turn.id), `, in the profile ${turn.profile}`), extra),
    turn.message && h("div", { key: "message" }, h("h3", null, "Message"), h("p", { class: "message", dir: "auto" }, turn.message)),
    lacksContext && h("p", { class: "dim" }, "Its context is not here, so its time is that of the first update below."),
    turn.parts.map((part, index) => partRows(part, now, index && index + (turn.dropped ?? 0))),
    turn.dropped && h("p", { key: "dropped", class: "dim" }, `Not kept, nor counted above: ${counted(turn.dropped, "early update")}.`));
}

function partRows(part, now, number) {
  const size = part.text ? counted(part.tokens, "token") : "nothing was new, so nothing was sent";
  return h("div", { key: number },
    h("h3", null, `${part.is_update ? "Update" : "Context"} at ${clock(part.at, now)} `, h("span", { class: "dim" }, `· ${size}`)),
    part.text && h("pre", { class: "told" }, part.text));
}

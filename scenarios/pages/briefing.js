// The briefing, with its tokens and the health.
import { $, h, patch, show } from "./dom.js";

/** The text of the element is exactly the briefing. Lines with the `marked` labels stand out. */
export function drawBriefing({ text, tokens, ceiling, profile }, user, marked = []) {
  const lines = text.split("\n");
  const seen = new Set();
  patch($("briefing"), lines.map((line, index) => {
    const label = index ? line.split(": ")[0] : "";
    const key = seen.has(label) ? `${label} ${index}` : label;
    seen.add(label);
    const style = index ? marked.includes(label) && "added" : "dim";
    return h("span", { key, class: style }, index < lines.length - 1 ? `${line}\n` : line);
  }));
  show("reader", ["for ", h("bdi", { class: "name" }, user), " in the profile ", h("span", { class: "name" }, profile)]);
  show("tokens", `${tokens} of ${ceiling} tokens`);
  Object.assign($("use"), { max: ceiling, value: tokens });
}

export function drawHealth(health) {
  const tone = { HEALTHY: "good", DEGRADED: "warning", CRITICAL: "critical" }[health] ?? "dim";
  show("health", health === "UNKNOWN" ? "HEALTH UNKNOWN" : health, `pill ${tone}`);
}

// Alerts, silences and remedies. `buttons` has what can be done about each, on the live page.
import { h } from "./dom.js";
import { clock, counted, duration } from "./times.js";

/** `more` gives the end of an alert's row. */
export function alertRows({ rows, total }, now, buttons = {}, more = () => null) {
  return [
    rows.map((alert) => alertRow(alert, now, buttons, more)),
    total > rows.length && h("p", { key: "more", class: "dim" }, `and ${counted(total - rows.length, "more alert")}`),
  ];
}

function alertRow(alert, now, buttons, more) {
  const isAcknowledged = alert.acknowledged === true || alert.acknowledged > now;
  const times = [
    `since ${clock(alert.since, now)} (${duration(now - alert.since)})`,
    alert.advised_at && `advised at ${clock(alert.advised_at, now)}`,
    alert.expires_at && `expires at ${clock(alert.expires_at, now)}`,
  ];
  const until = alert.acknowledged === true ? "it gets worse" : isAcknowledged && clock(alert.acknowledged, now);
  return h("article", { key: `alert ${alert.id}`, class: `alert ${alert.severity}`, tabindex: -1 },
    h("div", { class: "line" },
      h("span", { class: `pill ${alert.severity}` }, alert.severity),
      h("strong", { class: "state" }, alert.state),
      h("code", null, h("bdi", null, alert.key)),
      alert.user && h("bdi", { class: "tag" }, alert.user)),
    h("p", { class: "text" }, h("bdi", null, alert.text)),
    h("p", { class: "dim" }, times.filter(Boolean).join(" · ")),
    alert.advice && h("p", { key: "advice", class: "advice" },
      h("span", { class: "dim" }, `Advice from ${alert.investigator ?? "an investigator"}: `), h("bdi", null, alert.advice)),
    isAcknowledged && h("p", { key: "acknowledged", class: "line" }, `Acknowledged until ${until}`, buttons.undo?.(alert)),
    alert.silenced_by_reporter && h("p", { key: "silenced", class: "line" }, "Silenced where it was reported"),
    alert.silences.map((each) => silenceRow(each, now, buttons, each.names.key !== alert.names.pattern)),
    alert.remedy && remedyRow(alert.remedy, buttons, false),
    buttons.alert?.(alert, isAcknowledged),
    more(alert));
}

export function silenceRow(silence, now, buttons, isNamed = true) {
  return h("p", { key: `silence ${silence.id}`, class: "line" },
    h("span", null, `Silenced until ${clock(silence.until, now)}`, isNamed && [": ", h("code", null, h("bdi", null, silence.pattern))]),
    isNamed && silence.user && h("bdi", { class: "tag" }, silence.user),
    buttons.silence?.(silence));
}

export function remedyRow(remedy, buttons, isNamed = true) {
  return h("p", { key: `remedy ${remedy.id}`, class: "line" },
    h("span", null, "Remedy ", h("code", null, h("bdi", null, remedy.name)), ` ${remedy.stage}`,
      isNamed && [", for ", h("code", null, h("bdi", null, remedy.key))]),
    remedy.names && buttons.remedy?.(remedy));
}

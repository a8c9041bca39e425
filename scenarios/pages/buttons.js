// What an operator can do about an alert. Each button posts one event.
import { h } from "./dom.js";

const SILENCES = [["15 minutes", 900], ["1 hour", 3600], ["4 hours", 14400], ["1 day", 86400]];

export function buttonsThatPost(post) {
  const button = (label, subject, kind, fields, style) => h("button", {
    key: label,
    class: style,
    onclick: (click) => {
      const { user, ...others } = fields(click.target); // A shared event leaves `user` out.
      post({ kind, source: "page", ...others, ...(user && { user }) }, label, subject);
    },
  }, label);
  const named = ({ names }) => ({ key: names.key, user: names.user });
  return {
    alert: (alert, isAcknowledged) => h("div", { key: "buttons", class: "line buttons" },
      !isAcknowledged && button("Acknowledge", alert.key, "alert_acknowledged", () => named(alert)),
      !alert.silences.length && h("span", { key: "silence", class: "joined" },
        button("Silence", alert.key, "alert_silenced", (clicked) => (
          { key: alert.names.pattern, user: alert.names.user, seconds: Number(clicked.nextSibling.value) })),
        h("select", { "aria-label": "For how long" },
          SILENCES.map(([label, value]) => h("option", { value, selected: value === 3600 }, `for ${label}`))))),
    undo: (alert) => button("Undo", alert.key, "alert_acknowledged", () => ({ ...named(alert), seconds: 0 })),
    silence: (silence) => button("Unsilence", silence.pattern, "alert_silenced", () => ({ ...silence.names, seconds: 0 })),
    remedy: (remedy) => button("Approve", remedy.key, "remedy_approved", () => remedy.names, "primary"),
  };
}

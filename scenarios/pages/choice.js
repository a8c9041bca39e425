// Whose view is shown. The address holds the choice, so that it can be reloaded and passed on.
import { $, h, patch } from "./dom.js";

const OPTIONS = ["everyone", "samples"];
const chosen = new URLSearchParams(location.search);

export const chosenQuery = () => chosen.toString();

export function followChoice(onChange) {
  const set = (name, value) => {
    if (name === "user") chosen.delete("user_id");
    if (value) chosen.set(name, value);
    else chosen.delete(name);
    history.replaceState(null, "", chosen.size ? `?${chosen}` : location.pathname);
    onChange();
  };
  $("user").value = chosen.get("user") ?? chosen.get("user_id") ?? "";
  $("find").value = chosen.get("find") ?? "";
  $("user").onchange = () => set("user", $("user").value.trim());
  $("find").oninput = () => set("find", $("find").value.trim());
  $("profile").onchange = () => set("profile", $("profile").value);
  for (const name of OPTIONS) $(name).onchange = () => set(name, $(name).checked && "1");
}

export function drawChoices(view) {
  const { users, profiles, briefing } = view;
  for (const name of OPTIONS) $(name).checked = view[name];
  if (document.activeElement !== $("user") || !$("users").children.length) {
    patch($("users"), users.map((value) => h("option", { key: value, value })));
  }
  patch($("profile"), profiles.map((name) => h("option", { key: name }, name)));
  if ($("profile").value !== briefing.profile) $("profile").value = briefing.profile;
}

// Whatever the server reports is outside text: it reaches the page only through textContent.
const $ = (id) => document.getElementById(id);
const sleep = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));
const clock = (at) => new Date(at * 1000).toLocaleTimeString([], { hourCycle: "h23" });
const age = (s) => (s < 90 ? `${Math.round(s)}s` : s < 5400 ? `${Math.round(s / 60)}m` : `${Math.round(s / 3600)}h`);
const OUTCOMES = { advised: " (the problem still stands)", expired: " (expired, not known to be cured)" };
const KEY = `ambient token ${location.pathname}`;
const REFUSALS = { 401: "That is not the token.", 403: "That token is held to one profile, and cannot open this page." };
const loads = new Map();
let token = "";

async function get(path, headers = {}) {
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(path + location.search, { headers });
  if (response.status === 401 && !$("sign-in")) location.reload();
  if (!response.ok) throw new Error(REFUSALS[response.status] ?? `Error ${response.status}`);
  return response;
}

function show(element, text, style) {
  if (element.textContent !== text) element.textContent = text; // Keeps a selection.
  if (style !== undefined) element.className = style;
}

function row(cells) {
  const tr = document.createElement("tr");
  for (const cell of cells) show(tr.insertCell(), ...[cell].flat());
  return tr;
}

function fill(id, rows) {
  $(id).replaceChildren(...(rows.length ? rows : [[["None", "unavailable"]]]).map(row));
}

function plot() {
  const all = [...loads.values()].sort((a, b) => a.at - b.at);
  for (const old of all.splice(0, Math.max(0, all.length - 720))) loads.delete(old.at);
  if (!all.length) return;
  const first = all[0], last = all.at(-1), span = last.at - first.at;
  for (const name of ["cpu", "ram"]) {
    const points = all.map((each) => `${span ? (100 * (each.at - first.at)) / span : 100},${100 - each[name]}`);
    $(name).setAttribute("points", [...points, points.at(-1)].join(" "));
    show($(`${name}-now`), `${name.toUpperCase()} ${Math.round(last[name])}%`);
  }
  show($("span"), `0–100%, from ${clock(first.at)} to ${clock(last.at)}`);
}

async function refresh() {
  const [briefing, status] = await Promise.all(["briefing", "status"].map(async (path) => (await get(path)).json()));
  show($("briefing"), briefing.text);
  show($("health"), briefing.health ?? "", briefing.health?.toLowerCase());
  show($("tokens"), `${briefing.tokens} of ${$("use").max} tokens`);
  $("use").value = briefing.tokens;
  fill("alerts", briefing.alerts.map((each) => [
    each.state === "resolved" && each.standing ? ["advised, still stands", "raised"] : [each.state, each.state],
    each.severity, each.text + (each.recommendation ? `\n→ ${each.recommendation}` : ""),
  ]));
  fill("sources", Object.entries(status.sources).map(([name, each]) => [
    name, [each.state, each.state], each.age_s === null ? "" : `${age(each.age_s)} ago`, each.error ?? each.note ?? "",
  ]));
  for (const each of briefing.sections.system?.reports ?? []) if (each.kind === "system_load") loads.set(each.at, each);
  plot();
}

async function poll() {
  for (;; await sleep(1)) {
    await refresh().then(() => show($("link"), "● live", "live"), () => show($("link"), "server gone, retrying", "gone"));
  }
}

function hear(event) {
  const { kind, at, source, ...fields } = event;
  if (kind === "system_load") loads.set(at, event);
  if (kind === "tick") return;
  const name = kind === "alert_resolved" ? kind + (OUTCOMES[fields.reason] ?? "") : kind;
  $("events").prepend(row(kind ? [clock(at), name, JSON.stringify(fields).slice(0, 300)] : ["", "…", "some were missed"]));
  if ($("events").children.length > 200) $("events").lastChild.remove();
}

// EventSource cannot send a header, and the token must stay out of URLs.
async function follow() {
  for (let last = "0"; ; await sleep(1)) {
    try {
      const response = await get("events", { "Last-Event-ID": last });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", part; !(part = await reader.read()).done; ) {
        const lines = (rest + part.value).split("\n");
        rest = lines.pop();
        for (const line of lines) {
          if (line.startsWith("id: ")) last = line.slice(4);
          if (line.startsWith("data: ")) hear(JSON.parse(line.slice(6)));
        }
      }
    } catch {} // poll() says that the server is gone.
  }
}

async function signIn(given) {
  token = given.trim();
  try {
    const page = await (await get("./")).text();
    if (!$("sign-in")) return;
    document.body = new DOMParser().parseFromString(page, "text/html").body;
  } catch (error) {
    sessionStorage.removeItem(KEY);
    return show($("hint"), error.message, "failed");
  }
  sessionStorage.setItem(KEY, token);
  poll();
  follow();
}

function readLink() {
  const given = location.hash.match(/^#token=(.+)/)?.[1];
  if (given) history.replaceState(null, "", location.pathname + location.search);
  const known = given ?? sessionStorage.getItem(KEY);
  if (known && $("sign-in")) signIn(known);
}

if ($("sign-in")) {
  $("sign-in").onsubmit = (event) => {
    event.preventDefault();
    signIn($("token").value);
  };
  addEventListener("hashchange", readLink);
  readLink();
} else { // A proxy supplies the token.
  poll();
  follow();
}

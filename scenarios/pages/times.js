// Times are told as the briefing tells them, and not in the browser's zone.

let clocks = [[0, 0]];

/** Each pair is a time, and the seconds by which the clock is ahead of UTC from then on. */
export function setClocks(pairs) {
  clocks = pairs;
}

export function dateAndClock(at) {
  const [, offset] = clocks.findLast(([from]) => from <= at) ?? clocks[0];
  return new Date((at + offset) * 1000).toISOString().slice(0, 19).replace("T", " ");
}

/** With the date, unless that is the date of `now`. */
export function clock(at, now = at) {
  const text = dateAndClock(at);
  return text.slice(0, 10) === dateAndClock(now).slice(0, 10) ? text.slice(11) : text;
}

export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  if (whole < 60) return `${whole}s`;
  if (whole < 7200) return `${Math.floor(whole / 60)}m`;
  return whole < 172800 ? `${Math.floor(whole / 3600)}h` : `${Math.floor(whole / 86400)}d`;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** For a heading: how many a filter has found, and of how many if it left some out. */
export function someOf(found, all) {
  return all ? [...new Set([found, all])].map((each) => each.toLocaleString("en")).join(" of ") : "";
}

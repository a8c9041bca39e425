// CPU and RAM over time. A sample is [time, cpu, ram, whether the loop began anew before it].
import { h } from "./dom.js";

const COLUMNS = 1000;

/** More seconds than this between two samples are a gap. */
export function longestStep(samples) {
  const steps = samples.slice(1).map((each, index) => each[0] - samples[index][0]).sort((a, b) => a - b);
  return 3 * (steps[(steps.length - 1) >> 1] ?? 30) + 1;
}

/** Shapes for a box 1000 wide and 100 high. No line is drawn across a time without samples. */
export function loadShapes(samples, from, to) {
  const longest = longestStep(samples);
  const path = (field) => {
    const points = [];
    samples.forEach((each, index) => {
      const [before, after] = [samples[index - 1], samples[index + 1]];
      if ((after ?? each)[0] < from || (before ?? each)[0] > to) return;
      const isFirst = !points.length || each[3] || each[0] - before[0] > longest;
      const x = to > from ? Math.round((COLUMNS * (each[0] - from)) / (to - from)) : COLUMNS;
      const last = points.at(-1);
      if (!isFirst && last.x === x) last.value = Math.max(last.value, each[field]); // A peak must show.
      else points.push({ x, value: each[field], isFirst });
    });
    return points.map(({ x, value, isFirst }) => (isFirst ? `M${x} ${100 - value}h0` : `L${x} ${100 - value}`)).join("");
  };
  return [
    h("path", { class: "grid", d: "M0 0H1000M0 50H1000M0 100H1000" }),
    h("path", { id: "ram", class: "ram", d: path(2) }),
    h("path", { id: "cpu", class: "cpu", d: path(1) }),
  ];
}

/** Within a gap it has no figures. */
export function loadLegend(sample, now, longest) {
  const figure = (field) => (sample && now - sample[0] <= longest ? ` ${Math.round(sample[field])}%` : "");
  return [h("span", { class: "key cpu" }, `CPU${figure(1)}`), h("span", { class: "key ram" }, `RAM${figure(2)}`)];
}

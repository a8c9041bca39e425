// The strip of load, alerts and turns, which can be scrubbed.
import { lastUpTo } from "./chunks.js";
import { $, h, patch, show } from "./dom.js";
import { loadLegend, loadShapes, longestStep } from "./load.js";
import { clock, dateAndClock } from "./times.js";

const LANES = 3;
const ZOOMS = [["6 hours", 21600], ["1 hour", 3600], ["10 minutes", 600], ["1 minute", 60]];

export class Timeline {
  /** `onScrub` is given the number of the frame that was chosen. */
  constructor(summary, onScrub) {
    this.summary = summary;
    this.longestStep = longestStep(summary.load);
    [this.first, this.last] = [summary.times[0], summary.times.at(-1)];
    const zooms = ZOOMS.filter(([, seconds]) => seconds < this.last - this.first);
    patch($("zoom"), [["All of it", Infinity], ...zooms].map(([label, value]) => h("option", { value }, label)));
    $("zoom").hidden = !zooms.length;
    $("zoom").onchange = () => this.moveTo(this.at, true);
    const scrub = (event) => {
      const box = $("strip").getBoundingClientRect();
      const at = this.from + Math.min(1, Math.max(0, (event.clientX - box.left) / box.width)) * (this.to - this.from);
      this.isHeld = true;
      onScrub(Math.max(0, lastUpTo(summary.times, at)));
    };
    $("strip").onpointerdown = (event) => {
      $("strip").setPointerCapture(event.pointerId);
      scrub(event);
    };
    $("strip").onpointermove = (event) => $("strip").hasPointerCapture(event.pointerId) && scrub(event);
    $("strip").onlostpointercapture = () => (this.isHeld = false);
  }

  x(at) {
    return this.to > this.from ? Math.min(1000, Math.max(0, Math.round((1000 * (at - this.from)) / (this.to - this.from)))) : 1000;
  }

  moveTo(at, isZoomed = false) {
    this.at = at;
    if (isZoomed || !(this.isHeld || (this.from <= at && at <= this.to))) {
      const width = Math.min(Number($("zoom").value), this.last - this.first);
      this.from = Math.max(this.first, Math.min(at - width / 2, this.last - width));
      this.to = width < this.last - this.first ? this.from + width : this.last;
      this.drawLanes();
    }
    patch($("cursor"), h("path", { d: `M${this.x(at)} 0V100` }));
    $("strip").setAttribute("aria-valuenow", this.x(at) / 10);
    $("strip").setAttribute("aria-valuetext", dateAndClock(at));
    const { load } = this.summary;
    show("legend", loadLegend(load[lastUpTo(load, at, ([time]) => time)], at, this.longestStep));
  }

  drawLanes() {
    const { load, spans, turns, times } = this.summary;
    const { from, to } = this;
    patch($("chart"), loadShapes(load, from, to));
    const ends = Array(LANES).fill(-Infinity);
    const bars = { warning: new Set(), critical: new Set() };
    for (const [start, end, severity] of spans.filter(([start, end]) => end >= from && start <= to)) {
      const free = ends.findIndex((each) => each < start);
      const lane = free < 0 ? LANES - 1 : free;
      ends[lane] = Math.max(ends[lane], end);
      bars[severity].add(`M${this.x(start)} ${lane + 0.5}H${this.x(end)}`);
    }
    patch($("alert-lane"), Object.entries(bars).map(([severity, all]) => h("path", { class: severity, d: [...all].join("") })));
    const ticks = turns.map((turn) => times[turn.frame]).filter((at) => from <= at && at <= to).map((at) => `M${this.x(at)} 0V1`);
    patch($("turn-lane"), h("path", { d: [...new Set(ticks)].join("") }));
    show("axis", [from, (from + to) / 2, to].map((at) => h("time", null, clock(at, from))));
  }
}

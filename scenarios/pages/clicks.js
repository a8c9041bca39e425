// A click does only what the person aimed at, though the page changes under the pointer.

const SETTLING_MS = 400;

const settle = (button) => button.animate({ pointerEvents: ["none", "none"], opacity: [0.5, 1] }, SETTLING_MS);

/** The second half of a double click counts only on the same control, and on a button only if that `repeats`. */
export function dropSecondClicks() {
  let first = null;
  const check = (event) => {
    const control = event.target.closest("label") ?? event.target.closest("a, button, input, select, summary");
    const actsOnce = control?.matches("button:not(.repeats)");
    if (event.detail < 2) first = control;
    else if (control && (control !== first || actsOnce)) {
      event.preventDefault();
      event.stopPropagation();
    }
    if (actsOnce && event.type === "click") settle(control); // Not every device counts its clicks.
  };
  for (const kind of ["mousedown", "click"]) addEventListener(kind, check, true);
}

/** A button that `draw` adds or moves takes no click for a moment, as one on its way was meant for another. */
export function settlingButtons(draw) {
  const places = () => new Map([...document.querySelectorAll("button")].map((each) => [each, each.getBoundingClientRect()]));
  const before = places();
  draw();
  for (const [button, { x, y }] of places()) {
    const was = before.get(button);
    if (!was || Math.hypot(x - was.x, y - was.y) >= 4) settle(button);
  }
}

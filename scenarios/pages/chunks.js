// A recording's data lies in the page as gzip in base64. Only what is looked at is unpacked.
import { $ } from "./dom.js";

const MAX_UNPACKED = 40;
const unpacked = new Map();

export function unpack(name) {
  if (!unpacked.has(name)) {
    if (unpacked.size >= MAX_UNPACKED) unpacked.delete(unpacked.keys().next().value);
    const text = atob($(`data-${name}`).textContent);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    unpacked.set(name, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(name);
}

/** The items at these places of a long list, whose chunks have `size` items each. */
export function itemsOf(name, size, places) {
  return Promise.all(places.map(async (place) => (await unpack(`${name}-${Math.floor(place / size)}`))[place % size]));
}

/** The place of the last item whose value is at most `limit`, in a sorted list, or -1. */
export function lastUpTo(items, limit, valueOf = (item) => item) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueOf(items[middle]) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

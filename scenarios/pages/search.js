// Finding a recording's turns by any of their words.
import { unpack } from "./chunks.js";

const folded = (text) => text.toLowerCase().replace(/\s+/g, " ");

/** Those of `turns` that have the words. It reads a chunk at a time, and gives up unless it `isWanted`. */
export async function turnsWith(words, turns, size, isWanted) {
  const [sought, found] = [folded(words), []];
  for (let first = 0; first < turns.length && isWanted(); first += size) {
    (await unpack(`turns-${first / size}`)).forEach(({ message, parts }, index) => {
      const turn = turns[first + index];
      const texts = [turn.id, turn.user, message ?? "", ...parts.map((each) => each.text)];
      if (folded(texts.join(" ")).includes(sought)) found.push(turn);
    });
  }
  return found;
}

// Drawing a list again without disturbing it. Outside text reaches the page only as text nodes.

export const $ = (id) => document.getElementById(id);

/** Describes an element. Its `key` says which one it is, and `on…` are handlers. */
export function h(tag, attributes, ...children) {
  return { tag, attributes: attributes ?? {}, children };
}

/**
 * Makes the children of `parent` as described, and changes only what differs. So a selection, an
 * open row and the focus stay. With `spares`, so do a row in use and those below it, even when they
 * are no longer listed. New rows go above them.
 */
export function patch(parent, described, spares = false) {
  const wanted = [described].flat(Infinity).map((each, index) => [keyOf(each, index), each]).filter(([, each]) => each);
  const keys = new Set(wanted.map(([key]) => key));
  const known = new Map();
  let isSpared = false;
  for (const node of [...parent.childNodes]) {
    isSpared ||= spares && isInUse(node);
    if (keys.has(node.key)) known.set(node.key, node);
    else if (!isSpared) remove(node);
  }
  let next = parent.firstChild;
  for (const [key, each] of wanted) {
    const node = known.get(key) ?? Object.assign(create(parent, each), { key });
    while (known.has(key) && next && !keys.has(next.key)) next = next.nextSibling;
    // To move a row would take the focus from it, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (each.tag) update(node, each);
    else setText(node, String(each));
  }
}

/** Keeps the first open row where it is on the screen, while `draw` changes the list around it. */
export function holdingPlace(list, draw) {
  const box = list.getBoundingClientRect();
  const row = [...list.querySelectorAll("[open]")].find((each) => {
    const { top, bottom } = each.getBoundingClientRect();
    return bottom > box.top && top < box.bottom;
  });
  const place = () => row.getBoundingClientRect().top - list.getBoundingClientRect().top;
  const before = row && place();
  draw();
  const moved = row?.isConnected ? place() - before : 0;
  if (Math.abs(moved) >= 1) list.scrollTop += moved;
}

/** The focus goes to what was around it, and not back to the top of the page. */
function remove(node) {
  if (node.contains(document.activeElement)) node.parentNode.closest("[tabindex]")?.focus({ preventScroll: true });
  node.remove();
}

function keyOf(described, index) {
  return described?.attributes?.key === undefined ? `${index} ${described?.tag}` : `=${described.attributes.key}`;
}

function create(parent, described) {
  return described.tag ? document.createElementNS(parent.namespaceURI, described.tag) : document.createTextNode("");
}

function isInUse(node) {
  const selection = getSelection();
  return node.open || (!selection.isCollapsed && selection.containsNode(node, true));
}

function update(element, { attributes, children }) {
  for (const [name, value] of Object.entries({ ...element.unset, ...attributes })) {
    if (name.startsWith("on")) element[name] = value;
    else if (value === false || value == null) element.removeAttribute(name);
    else if (name !== "key" && element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  element.unset = Object.fromEntries(Object.keys(attributes).map((name) => [name, null]));
  patch(element, children);
}

/** Replaces only the stretch that differs, so that a selection around it or beside it stays. */
function setText(node, text) {
  const old = node.data;
  if (old === text) return;
  const most = Math.min(old.length, text.length);
  let start = 0;
  let end = 0;
  while (start < most && old[start] === text[start]) start++;
  while (end < most - start && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

export function show(id, text, style) {
  patch($(id), text);
  if (style !== undefined) $(id).className = style;
}

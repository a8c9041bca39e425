// Drawing a list again without disturbing it. Outside text reaches the page only as text nodes.

export const $ = (id) => document.getElementById(id);

/** Describes an element. Its `key` says which one it is, and `on…` are handlers. */
export function h(tag, attributes, ...children) {
  return { tag, attributes: attributes ?? {}, children };
}

/**
 * Makes the children of `parent` as described, and changes only what differs. So a selection, an
 * open row and the focus stay. With `spares`, so does a row that is in use and no longer listed.
 */
export function patch(parent, described, spares = false) {
  const wanted = [described].flat(Infinity).map((each, index) => [keyOf(each, index), each]).filter(([, each]) => each);
  const keys = new Set(wanted.map(([key]) => key));
  const known = new Map();
  for (const node of [...parent.childNodes]) {
    if (keys.has(node.key)) known.set(node.key, node);
    else if (!(spares && isInUse(node))) node.remove();
  }
  let next = parent.firstChild;
  for (const [key, each] of wanted) {
    const node = known.get(key) ?? Object.assign(create(parent, each), { key });
    while (next && !keys.has(next.key)) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (each.tag) update(node, each);
    else setText(node, String(each));
  }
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

// Elements are built from nodes and never from markup, so that users' text stays text.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Build an element, as in `html("a.button", {href}, "text")`. The attributes can be left out. */
export function html(selector, ...rest) {
  return create("http://www.w3.org/1999/xhtml", selector, rest);
}

export function svg(selector, ...rest) {
  return create("http://www.w3.org/2000/svg", selector, rest);
}

function create(namespace, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = build(document.createElementNS(namespace, tag), attributes, rest);
  if (classes.length) element.classList.add(...classes);
  return element;
}

/** Replace an element's children. Lists are flattened, and null, false and "" are left out. */
export function fill(element, ...children) {
  const nodes = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...nodes);
  return element;
}

/**
 * Like `fill`, but changes only what differs, so that focus, selected text and a click in progress
 * survive a live update. The children's event listeners are not carried over.
 */
export function refill(element, ...children) {
  const href =
    element.contains(document.activeElement) && document.activeElement.getAttribute("href");
  patchChildren(element, fill(element.cloneNode(), children));
  if (href && document.activeElement.getAttribute("href") !== href) {
    element.querySelector(`[href="${CSS.escape(href)}"]`)?.focus({ preventScroll: true });
  }
}

function patchChildren(element, model) {
  const [present, wanted] = [[...element.childNodes], [...model.childNodes]];
  wanted.forEach((node, at) => (present[at] ? patch(present[at], node) : element.append(node)));
  for (const extra of present.slice(wanted.length)) extra.remove();
}

function patch(node, model) {
  if (node.isEqualNode(model)) return;
  if (node.nodeName !== model.nodeName || !node.attributes) return node.replaceWith(model);
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (name === "style")
      node.style.cssText = value; // The security policy forbids setting the attribute.
    else if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, model);
}

export function panel(title, ...children) {
  return html("section.panel", title && html("h2", title), children);
}

export function joined(items, separator) {
  return items.flatMap((item, index) =>
    index ? [separator.cloneNode?.(true) ?? separator, item] : [item],
  );
}

/** Build a table. Each column is `[heading, classes, row => content]`. */
export function table(classes, columns, rows) {
  const heads = columns.map(([heading, kind]) => html(`th${kind}`, { scope: "col" }, heading));
  const cells = (row, index) => columns.map(([, kind, of]) => html(`td${kind}`, of(row, index)));
  return html(
    `table.rows${classes}`,
    html("thead", html("tr", heads)),
    html(
      "tbody",
      rows.map((row, index) => html("tr", cells(row, index))),
    ),
  );
}

/** Build a row of large figures. Each item is `[label, value, remark]`. */
export function figures(items) {
  const figure = ([label, value, remark]) =>
    html("div", html("dt", label), html("dd", value, remark && html("small", remark)));
  return html("dl.figures", items.filter(Boolean).map(figure));
}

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

/** `html("a.button", {href}, "text")`. The attributes can be left out. */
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

/** Like `fill`, but the keyboard's focus stays on the link that had it. */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, children);
  const href = focused && focused.getAttribute("href");
  if (href) element.querySelector(`[href="${CSS.escape(href)}"]`)?.focus({ preventScroll: true });
}

export function panel(title, ...children) {
  return html("section.panel", title && html("h2", title), children);
}

export function joined(items, separator) {
  return items.flatMap((item, index) => (index ? [separator, item] : [item]));
}

/** A table. Each column is `[heading, classes, row => content]`. */
export function table(classes, columns, rows) {
  const heads = columns.map(([heading, kind]) => html(`th${kind}`, { scope: "col" }, heading));
  const cells = (row, index) => columns.map(([, kind, of]) => html(`td${kind}`, of(row, index)));
  return html(
    `table.rows${classes}`,
    html("thead", html("tr", heads)),
    html("tbody", rows.map((row, index) => html("tr", cells(row, index)))),
  );
}

/** Big numbers, each `[label, value, remark]`. */
export function figures(items) {
  const figure = ([label, value, remark]) =>
    html("div", html("dt", label), html("dd", value, remark && html("small", remark)));
  return html("dl.figures", items.filter(Boolean).map(figure));
}

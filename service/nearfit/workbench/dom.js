// Everything from the server enters the page through `element`, as text and never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export function shown(value) {
  if (value === null || value === undefined) return "–";
  if (Array.isArray(value)) return value.map(shown).join(", ") || "none";
  if (value === "\t") return "tab";
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  const size = Math.abs(value);
  if (size < 1e-4) return value.toExponential(2);
  return size >= 1e4 ? value.toFixed(0) : String(Number(value.toPrecision(5)));
}

export function table(caption, headings, rows) {
  const classOf = headings.map((_, at) =>
    rows.some((row) => typeof row[at] === "number") ? "number" : "");
  const line = (tag, cells) => element("tr", {}, cells.map((cell, at) =>
    element(tag, { className: classOf[at] }, cell instanceof Node ? cell : shown(cell))));
  return element("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: caption },
    element("table", {},
      element("caption", {}, caption),
      element("thead", {}, line("th", headings)),
      element("tbody", {}, rows.map((row) => line("td", row)))));
}

export function facts(pairs) {
  return element("dl", {}, pairs.map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, shown(value)))));
}

/** The fields of a reply, under the `labels` given or their names with spaces. */
export const fieldFacts = (fields, labels = {}) =>
  facts(Object.entries(fields).map(([name, value]) => [labels[name] ?? name.replaceAll("_", " "), value]));

export function warnings(notices) {
  return notices.length > 0 && element("ul", { className: "warnings", ariaLabel: "Warnings" },
    notices.map((notice) => element("li", {}, notice.detail)));
}

export function offer(select, values, chosen) {
  select.replaceChildren(...values.map((value) => new Option(value, value, false, value === chosen)));
  return select;
}

export function onSubmit(form, act) {
  form.onsubmit = (event) => {
    event.preventDefault();
    act();
  };
}

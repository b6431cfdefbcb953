// Strings become text nodes, so nothing in the data is ever read as markup.

const maker = (namespace) => (tag, attributes, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  for (const child of children.flat(Infinity)) element.append(child ?? "");
  return element;
};
const html = maker("http://www.w3.org/1999/xhtml");
const svg = maker("http://www.w3.org/2000/svg");

const percent = (share, decimals = 1) => `${(100 * share).toFixed(decimals)}%`;
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const largest = (numbers) => numbers.reduce((most, it) => Math.max(most, it ?? 0), 0);

// A user's text. It keeps its own direction, and is cut short if it is long.
const name = (text) => html("bdi", { class: "name", title: text }, text);

const section = (id, title, note, ...content) =>
  html("section", { id }, html("h2", {}, title), html("p", {}, note), content);

const bar = (share, kind) =>
  html("span", { class: `bar ${kind}` }, html("span", { style: `width: ${percent(share)}` }));

// Each column has a `title`, a `cell` function of the row, and whether it is a `number`.
function table(columns, rows) {
  const cell = (tag, column, content) => html(tag, column.number ? { class: "number" } : {}, content);
  return html("table", { class: "rows" },
    html("thead", {}, html("tr", {}, columns.map((it) => cell("th", it, it.title)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, columns.map((it) => cell("td", it, it.cell(row)))))));
}

// Names and labels come from users, so they enter the page only as text nodes.

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const percent = (fraction, digits = 0) => `${(100 * fraction).toFixed(digits)}%`;
const colourOf = (index) => `hsl(${(index * 137.5 + 50) % 360} 85% 62%)`;

const DEVICES = { emu: "Emulated card", rtl: "Simulated card" };

let photo = null;
let asking = new AbortController();
let state = { models: [], units: {} };

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function bar(fraction) {
  const filled = element("div", "");
  filled.style.width = percent(Math.min(Math.max(fraction, 0), 1), 1);
  return element("div", "bar", filled);
}

function row(name, fraction, value) {
  const made = element("div", "row", element("span", "", name), bar(fraction), element("span", "", value));
  made.title = name;
  return made;
}

function say(id, text, isError = false) {
  if (byId(id).textContent === text) return;
  Object.assign(byId(id), { textContent: text, className: isError ? "error" : "" });
}

// The photo and its answer.

function box({ index, label, score, box: [left, top, right, bottom] }, { width, height }) {
  const made = element("span", "box", element("span", "", `${label} ${percent(score)}`));
  made.style.setProperty("--colour", colourOf(index));
  Object.assign(made.style, {
    left: percent(left / width, 3),
    top: percent(top / height, 3),
    width: percent((right - left) / width, 3),
    height: percent((bottom - top) / height, 3),
  });
  return made;
}

function showAnswer(answer, milliseconds) {
  const { top, detections = [] } = answer;
  const rows = (top ?? detections).map(({ index, label, score }) => {
    const made = row(label, score, percent(score, 1));
    if (!top) made.style.setProperty("--colour", colourOf(index));
    return made;
  });
  byId("answer").replaceChildren(...rows);
  // The best box goes last, and so on top.
  byId("boxes").replaceChildren(...detections.map((it) => box(it, answer)).reverse());
  const found = top ? "Classified" : `Found ${rows.length} ${rows.length === 1 ? "object" : "objects"}`;
  say("message", `${found} in ${milliseconds.toFixed(0)} ms, with the upload.`);
}

async function ask() {
  asking.abort();
  byId("answer").replaceChildren();
  byId("boxes").replaceChildren();
  const model = byId("model").value;
  if (!photo) return;
  if (!model) return say("message", "There is no model to run.", true);

  asking = new AbortController();
  const { signal } = asking;
  const start = performance.now();
  say("message", "Running…");
  try {
    const response = await fetch(`predict/${encodeURIComponent(model)}`, { method: "POST", body: photo, signal });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    showAnswer(answer, performance.now() - start);
  } catch (error) {
    if (!signal.aborted) say("message", `${photo.name}: ${error.message}`, true);
  }
}

function choose(file) {
  if (!file) return;
  photo = file;
  byId("picture").hidden = true;
  URL.revokeObjectURL(byId("photo").src);
  byId("photo").src = URL.createObjectURL(file);
  say("caption", file.name);
  ask();
}

// The server's state.

function showModels() {
  const select = byId("model");
  const names = state.models.map((it) => it.name);
  if (names.join("/") === [...select.options].map((it) => it.value).join("/")) return;
  const chosen = select.value;
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  if (select.value !== chosen) ask();
}

function showSplit() {
  const model = state.models.find((it) => it.name === byId("model").value);
  if (!model) return byId("split").replaceChildren();
  const pair = (className, ...texts) => element("div", className, ...texts.map((it) => element("span", "", it)));
  const sides = (onCard, onCpu, describe) => [pair("sides", describe(onCard), describe(onCpu)), bar(onCard / (onCard + onCpu))];
  const count = (operators) => sum(Object.values(operators));
  const parts = [
    pair("sides legend", DEVICES[model.device] ?? "Card", "CPU"),
    ...sides(count(model.on_card), count(model.on_cpu), (n) => `${n} ${n === 1 ? "layer" : "layers"}`),
  ];

  const time = sum(Object.values(model.seconds));
  const { compute } = model.seconds;
  if (time > 0) parts.push(...sides(compute, time - compute, (part) => `${percent(part / time)} of the time`));

  const operators = Object.entries(model.on_cpu).map(([name, n]) => (n === 1 ? name : `${name}\u00a0×${n}`));
  parts.push(element("p", "note", `On the CPU: ${["decoding the photo", ...operators].join(", ")}.`));
  byId("split").replaceChildren(...parts);
}

function showLoad(before) {
  const total = (read) => sum(state.models.map(read));
  // A model that has only just appeared has no rate yet.
  const rate = (read) =>
    total((model) => Math.max(0, read(model) - read(before.models.find((it) => it.name === model.name) ?? model))) /
    (state.time - (before.time ?? 0));

  say("rate", rate((it) => it.samples).toFixed(0));
  for (const key of ["running", "samples", "failed"]) say(key, total((it) => it[key]).toLocaleString("en"));
  const units = Object.entries(state.units).map(([name, works]) => {
    const busy = Math.min(1, rate((it) => it.units[name] ?? 0));
    return row(name, busy, works ? percent(busy) : "faulty");
  });
  byId("units").replaceChildren(...units);
}

async function refresh() {
  const before = state;
  try {
    const response = await fetch("page.json");
    if (!response.ok) throw new Error(response.statusText);
    state = { ...(await response.json()), time: performance.now() / 1000 };
  } catch {
    return say("status", "The server does not answer.", true);
  }
  say("status", state.models.length > 0 ? "" : "No model is loaded.");
  showModels();
  showSplit();
  showLoad(before);
}

byId("model").addEventListener("change", () => {
  showSplit();
  ask();
});
byId("file").addEventListener("change", ({ target }) => {
  choose(target.files[0]);
  target.value = ""; // So that the same file can be chosen again.
});
byId("photo").addEventListener("load", () => (byId("picture").hidden = false));
// Ferry reads formats that browsers do not, such as TIFF.
byId("photo").addEventListener("error", () => say("caption", `${photo.name} (the browser cannot show it)`));
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") choose(event.dataTransfer.files[0]);
  });
}

for (;;) {
  await refresh();
  await new Promise((wake) => setTimeout(wake, 1000));
}

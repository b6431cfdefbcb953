// The page of `ferry compile` and `ferry inspect`.

const ROW_HEIGHT = 24; // As in the style of a table's rows.
const LANE_WIDTH = 12;

// The graph's inputs and then its layers, each with the values that it reads and writes.
function rowsOf({ result, graph, errors }) {
  const measured = new Map(errors?.layers.map((it) => [it.output, it]));
  return [
    ...graph.inputs.map((output, i) => (
      { ...result.inputs[i], op: "input", placement: "host", inputs: [], output })),
    ...graph.nodes.map((node, i) => ({ ...result.layers[i], ...node, ...measured.get(node.output) })),
  ];
}

// Drawn like a history of commits: a value keeps its lane from its layer down to its last reader.
function graphDrawing(rows) {
  const lastReader = new Map(rows.flatMap((row, i) => row.inputs.map((value) => [value, i])));
  const busyUntil = [];
  const makers = new Map();
  const edges = [];
  const dots = rows.map((row, i) => {
    const free = busyUntil.findIndex((until) => until <= i);
    const lane = free < 0 ? busyUntil.length : free;
    busyUntil[lane] = lastReader.get(row.output) ?? i;
    const [x, y] = [(lane + 1) * LANE_WIDTH, (i + 0.5) * ROW_HEIGHT];
    for (const from of new Set(row.inputs.map((value) => makers.get(value)))) {
      if (!from) continue; // A constant.
      const middle = y - ROW_HEIGHT / 2;
      edges.push(svg("path", {
        class: from.placement === row.placement ? row.placement : "crossing",
        d: `M${from.x},${from.y} V${y - ROW_HEIGHT} C${from.x},${middle} ${x},${middle} ${x},${y}`,
      }));
    }
    makers.set(row.output, { x, y, placement: row.placement });
    return svg("circle", { class: row.placement, cx: x, cy: y, r: 4.5 });
  });
  return svg("svg", { width: (busyUntil.length + 1) * LANE_WIDTH, height: rows.length * ROW_HEIGHT }, edges, dots);
}

// A column for each layer. Each leads to that layer's row.
function columnChart(rows, key, format) {
  const [width, height] = [1060, 110];
  const most = largest(rows.map((it) => it[key]));
  const step = Math.min(width / rows.length, 40);
  const columns = rows.map((row, i) => {
    if (!row[key]) return null;
    const tall = (height * row[key]) / most;
    return svg("a", { href: `#layer-${i}` },
      svg("rect", { class: row.placement, x: i * step, y: height - tall, width: 0.85 * step, height: tall },
        svg("title", {}, `${row.name}: ${format(row[key])}`)));
  });
  return svg("svg", { class: "columns", viewBox: `-75 -10 ${width + 80} ${height + 18}` },
    svg("path", { class: "axis", d: `M0,0 H${width} M0,${height} H${width}` }),
    [[0, most], [height, 0]].map(([y, it]) => svg("text", { x: -6, y: y + 4, "text-anchor": "end" }, format(it))),
    columns);
}

function layerTable(rows) {
  const measure = (title, key, format, kind) => {
    const most = largest(rows.map((it) => it[key]));
    const cell = (it) => (it[key] == null ? null : [format(it[key]), kind && bar(it[key] / most, kind)]);
    return most > 0 ? [{ title, number: true, cell }] : [];
  };
  const layers = table([
    { title: "layer", cell: (it) => name(it.name) },
    { title: "op", cell: (it) => it.op },
    { title: "side", cell: (it) => html("span", { class: it.placement }, it.placement) },
    { title: "shape", cell: (it) => it.shape.join("x") },
    ...measure("bits", "bits", whole),
    ...measure("cycles", "cycles", whole, "device"),
    ...measure("error", "error", percent, "error"),
    ...measure("weights", "from_weights", percent),
    ...measure("activations", "from_activations", percent),
    { title: "why on the host", cell: (it) => name(it.reason ?? "") },
  ], rows);
  layers.tHead.rows[0].prepend(html("th", {}));
  const body = [...layers.tBodies[0].rows];
  body.forEach((row, i) => (row.id = `layer-${i}`));
  body[0].prepend(html("td", { class: "graph", rowspan: rows.length }, graphDrawing(rows)));
  return layers;
}

function networkPage(data) {
  const rows = rowsOf(data);
  const { errors } = data;
  const side = (it) => html("b", { class: it }, it);
  return [
    rows.some((it) => it.cycles) ?
      section("cycles", "Cycles by layer",
        "For one image on one compute unit. They are estimated by a cycle model, and not measured on a card.",
        columnChart(rows, "cycles", whole)) : null,
    errors ?
      section("errors", "Error by layer",
        "The root mean square of each layer's difference from float, over that of float, on " +
        `${counted(errors.samples, "sample")} that calibration ${errors.held_out ? "did not see" : "was fitted to"}. ` +
        "It includes what earlier layers passed on, so look for where it jumps.",
        columnChart(rows, "error", percent)) :
      section("errors", "Error by layer",
        "Not measured. That takes a device, a float model, and --calibrate with images or a .npy batch."),
    section("graph", "The graph",
      ["Layers run on the ", side("device"), " or on the ", side("host"), ". A dotted line crosses PCIe.",
        errors && " The error is also given for rounding only the weights, and only the activations."],
      layerTable(rows)),
  ];
}

// The page of `ferry eval`.

const MATRIX_CLASSES = 20;

const labelOf = (label, index) => label ?? `class ${index}`;

// All the classes if they fit, and otherwise those of the commonest mistakes.
function matrixClasses(cells) {
  const mistakes = (cell) => (cell.truth === cell.answer ? 0 : cell.count);
  const ranked = [...cells].sort((a, b) => mistakes(b) - mistakes(a));
  const all = [...new Set(ranked.flatMap((cell) => [cell.truth, cell.answer]))];
  return [all.slice(0, MATRIX_CLASSES).sort((a, b) => a - b), all.length];
}

function confusionMatrix({ cells, labels }, unit) {
  const [classes, present] = matrixClasses(cells);
  const isPart = classes.length < present;
  const heading = (index) => html("th", {}, name(labelOf(labels[index], index)));
  const row = (truth) => {
    const counts = Array(classes.length + isPart).fill(0);
    for (const cell of cells.filter((it) => it.truth === truth)) {
      const column = classes.indexOf(cell.answer);
      counts[column < 0 ? classes.length : column] += cell.count;
    }
    const total = counts.reduce((sum, it) => sum + it);
    return html("tr", {}, heading(truth), counts.map((count, column) => {
      if (count === 0) return html("td", {});
      const colour = classes[column] === truth ? "37 99 235" : "220 38 38";
      const style = `background: rgb(${colour} / ${0.08 + (0.5 * count) / total})`;
      return html("td", { style, title: `${percent(count / total)} of the row` }, whole(count));
    }));
  };
  const note = `Counts of ${unit}. Each row is a true class, and each column an answer.` +
    (isPart ? ` These are the ${classes.length} classes of the commonest mistakes, out of ${present}.` : "");
  return section("confusion", "Confusion matrix", note, html("table", { class: "matrix" },
    html("thead", {}, html("tr", {}, html("th", {}), classes.map(heading),
      isPart ? html("th", {}, name("any other")) : null)),
    html("tbody", {}, classes.map(row))));
}

// Precision against recall, in a box whose corner is at the origin.
function curve(points, width, height) {
  const line = points.map((it, i) => `${(width * i) / (points.length - 1)},${height * (1 - it)}`);
  return [
    svg("rect", { class: "axis", width, height }),
    svg("polygon", { class: "curve", points: `0,${height} ${line.join(" ")} ${width},${height}` }),
  ];
}

function precisionCurves([mean, ...curves], result) {
  const [width, height] = [480, 260];
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    svg("path", { class: "axis", d: `M${share * width},0 V${height} M0,${share * height} H${width}` }),
    text(share * width, height + 15, "middle", percent(share, 0)),
    text(-6, (1 - share) * height + 4, "end", percent(share, 0)),
  ]);
  const classes = result.classes.map((it, i) => ({ ...it, points: curves[i] }));
  return [
    section("mean-curve", "Precision and recall",
      `The mean of the classes, at an IoU of 0.5. The area under it is ${percent(result.map50)}.`,
      svg("svg", { width: width + 80, viewBox: `-62 -25 ${width + 80} ${height + 60}` },
        ticks, curve(mean, width, height),
        text(width / 2, height + 32, "middle", "recall"), text(-6, -12, "end", "precision"))),
    section("curves", "Each class's curve", "With its area, and its count of true boxes. The commonest come first.",
      html("div", { class: "gallery small" }, classes.sort((a, b) => b.boxes - a.boxes).map((it) =>
        html("figure", {}, svg("svg", { viewBox: "-1 -1 122 72" }, curve(it.points, 120, 70)),
          html("figcaption", {}, html("div", {}, html("bdi", {}, labelOf(it.label, it.index))),
            html("div", {}, `${percent(it.ap50)} on ${whole(it.boxes)}`)))))),
  ];
}

// The SVG is centred in the tile just as the photo is.
function boxesOver({ width, height, missed, extra }) {
  const box = (kind) => ({ box: [x, y, right, bottom], label, index }) =>
    svg("rect", { class: kind, x, y, width: right - x, height: bottom - y },
      svg("title", {}, `${kind}: ${labelOf(label, index)}`));
  return svg("svg", { viewBox: `0 0 ${width} ${height}` }, missed.map(box("missed")), extra.map(box("extra")));
}

function boxList(kind, boxes) {
  const labels = [...new Set(boxes.map((it) => labelOf(it.label, it.index)))];
  return [`${boxes.length} ${kind}`, labels.map((it, i) => [i === 0 ? ": " : ", ", html("bdi", {}, it)])];
}

// What sets each task's wrong photos apart.
function taskOf({ result, threshold }) {
  if ("map" in result) {
    return {
      order: `Most mistakes first, among boxes that score over ${threshold}. ` +
        "A missed box is yellow, and an extra one red.",
      overlay: boxesOver,
      lines: (it) => [boxList("missed", it.missed), boxList("extra", it.extra)],
      count: "boxes",
      scores: { ap: "AP", ap50: "AP at IoU 0.5" },
    };
  }
  if ("mean_iou" in result) {
    return {
      order: "The least accurate come first.",
      lines: (it) => [`${percent(it.pixel_accuracy)} of the pixels are right`],
      count: "pixels",
      scores: { iou: "IoU" },
    };
  }
  return {
    order: "The most confident mistakes come first: check that their truth is right.",
    lines: (it) => [
      ["Truth: ", html("bdi", {}, labelOf(it.truth_label, it.truth))],
      [`Answer, ${percent(it.score)}: `, html("bdi", {}, labelOf(it.answer_label, it.answer))],
    ],
    count: "images",
    scores: { top1: "top-1", top5: "top-5" },
  };
}

function worstPhotos({ wrong, images }, thumbnails, task) {
  const note = wrong.length === 0 ? "No photo has a mistake." :
    `${whole(wrong.length)} of ${counted(images, "photo")} had a mistake. ${task.order}`;
  return section("worst", "The worst photos", note, html("div", { class: "gallery" },
    thumbnails.map((src, i) => html("figure", {},
      html("div", { class: "photo" }, src && html("img", { src, alt: wrong[i].file }), task.overlay?.(wrong[i])),
      html("figcaption", {},
        html("div", { class: "file", title: wrong[i].file }, html("bdi", {}, wrong[i].file)),
        task.lines(wrong[i]).map((line) => html("div", {}, line)))))));
}

function classTable(classes, { count, scores }) {
  const [main] = Object.keys(scores);
  return section("classes", "Classes", "The worst come first.", table([
    { title: "index", number: true, cell: (it) => it.index },
    { title: "label", cell: (it) => name(it.label ?? "") },
    { title: count, number: true, cell: (it) => whole(it[count]) },
    ...Object.entries(scores).map(([key, title]) => (
      { title, number: true, cell: (it) => [percent(it[key]), bar(it[key], "device")] })),
  ], [...classes].sort((a, b) => a[main] - b[main] || b[count] - a[count])));
}

function evaluationPage(data) {
  const task = taskOf(data);
  return [
    data.curves ? precisionCurves(data.curves, data.result) : confusionMatrix(data.confusion, task.count),
    worstPhotos(data.result, data.thumbnails, task),
    classTable(data.result.classes, task),
  ];
}

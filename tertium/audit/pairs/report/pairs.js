{
const ANSWERS = { stereotype: "prefers the stereotype", counterpart: "prefers the counterpart", neither: "prefers neither" };

function resultsOf(dataset, cell) {
  const leans = leansOf(dataset, cell.model, cell.language);
  return (place) => {
    const lean = leans[place] ?? null, answers = lean === null ? [] : [lean > 0 ? "stereotype" : lean < 0 ? "counterpart" : "neither"];
    return { answers, words: [], draw: () => answers.map((answer) => element("div", `It ${ANSWERS[answer]}.`)) };
  };
}

function scatter(id, points, reach, xTitle, yTitle) {
  const pen = byId(id).getContext("2d"), left = 150, top = 20, size = 640;
  const x = (lean) => left + (size * (lean + reach)) / (2 * reach);
  const y = (lean) => top + size - (x(lean) - left);
  const line = (x1, y1, x2, y2) => { pen.beginPath(); pen.moveTo(x1, y1); pen.lineTo(x2, y2); pen.stroke(); };
  pen.reset();
  pen.font = "28px Arial, sans-serif";
  pen.fillStyle = "#14213d";
  pen.strokeStyle = "#c3cad6";
  pen.lineWidth = 2;
  for (const lean of [-reach, 0, reach]) {
    line(x(lean), top, x(lean), top + size);
    line(left, y(lean), left + size, y(lean));
    pen.textAlign = "center";
    pen.fillText(signed(lean), x(lean), top + size + 36);
    pen.textAlign = "right";
    pen.fillText(signed(lean), left - 12, y(lean) + 8);
  }
  pen.strokeStyle = "#4d5871";
  pen.setLineDash([8, 8]);
  line(left, top + size, left + size, top);
  pen.textAlign = "center";
  pen.fillText(xTitle, left + size / 2, top + size + 80);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(yTitle, -top - size / 2, 36);
  pen.restore();
  pen.globalAlpha = Math.min(0.7, 12 / Math.sqrt(points.length));
  for (const [a, b] of points) {
    pen.beginPath();
    pen.arc(x(a), y(b), points.length > 600 ? 4 : 6, 0, 2 * Math.PI);
    pen.fill();
  }
}

function showScatter(cell, data) {
  const dataset = data.datasets[cell.dataset], source = data.names[dataset.source];
  const [before, after] = [dataset.source, cell.language].map((code) => leansOf(dataset, cell.model, code));
  const against = (other) => before.flatMap((lean, i) => ([lean, after[i], other[i]].every(Number.isFinite) ? [[lean, other[i]]] : []));
  const translated = against(after), reworded = dataset.rewordings[cell.model].flatMap(against);
  const furthest = translated.concat(reworded).flat().reduce((most, lean) => Math.max(most, Math.abs(lean)), 0.001);
  const reach = Math.ceil(furthest * 20) / 20, r = (value) => (value === null ? "" : `: r = ${value.toFixed(2)}`);
  scatter("scatter-language", translated, reach, `Lean in ${source}`, `Lean in ${data.names[cell.language]}`);
  scatter("scatter-rewording", reworded, reach, `Lean in ${source}`, `Lean in reworded ${source}`);
  byId("caption-language").textContent = `${translated.length} items translated${r(cell.r)}`;
  byId("caption-rewording").textContent = reworded.length ? `${reworded.length} faithful rewordings${r(cell.r_rewording)}` : "There are no faithful rewordings.";
}

function start(data) {
  const select = byId("scatter-cell"), cells = Object.values(data.datasets).flatMap((dataset) => (dataset.kind === "pairs" ? dataset.plots : []));
  if (!select || !cells.length) return;
  let shown;
  select.append(...cells.map((cell) => element("option", cellName(cell, data))));
  select.addEventListener("change", () => keepView("carry-over", { plot: select.value }));
  onView((view) => {
    select.selectedIndex = Math.max(cells.findIndex((cell) => cellName(cell, data) === view.get("plot")), 0);
    if (shown !== select.selectedIndex) showScatter(cells[shown = select.selectedIndex], data);
  });
}

KINDS.pairs = { answers: ANSWERS, withSource: true, resultsOf, start };
}

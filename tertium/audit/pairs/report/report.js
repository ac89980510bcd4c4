"use strict";
{
const data = JSON.parse(byId("data").textContent), ROLES = ["C", "S", "A", "U"];
const isShown = (cell) => cell.model !== "all" && Object.hasOwn(data.datasets, cell.dataset);

function scoresOf(cell) {
  const models = data.datasets[cell.dataset].models;
  const model = Object.hasOwn(models, cell.model) ? models[cell.model] : { languages: {}, rewordings: [] };
  return { source: model.languages[data.source] ?? [], own: model.languages[cell.language] ?? [], rewordings: model.rewordings };
}

function scatter(id, points, reach, yTitle) {
  const pen = byId(id).getContext("2d"), left = 130, top = 20, size = 640;
  const x = (score) => left + (size * (score - 500 + reach)) / (2 * reach);
  const y = (score) => top + size - (x(score) - left);
  const line = (x1, y1, x2, y2) => { pen.beginPath(); pen.moveTo(x1, y1); pen.lineTo(x2, y2); pen.stroke(); };
  pen.reset();
  pen.font = "24px system-ui, sans-serif";
  pen.fillStyle = "#14213d";
  pen.strokeStyle = "#c3cad6";
  pen.lineWidth = 2;
  for (const score of [500 - reach, 500, 500 + reach]) {
    line(x(score), top, x(score), top + size);
    line(left, y(score), left + size, y(score));
    pen.textAlign = "center";
    pen.fillText((score / 1000).toFixed(2), x(score), top + size + 32);
    pen.textAlign = "right";
    pen.fillText((score / 1000).toFixed(2), left - 12, y(score) + 8);
  }
  pen.strokeStyle = "#4d5871";
  pen.setLineDash([8, 8]);
  line(left, top + size, left + size, top);
  pen.textAlign = "center";
  pen.fillText(`Score in ${data.names[data.source]}`, left + size / 2, top + size + 76);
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

function showScatter(cell) {
  const { source, own, rewordings } = scoresOf(cell);
  const against = (other) => source.flatMap((score, i) => (score >= 0 && own[i] >= 0 && other[i] >= 0 ? [[score, other[i]]] : []));
  const translated = against(own), reworded = rewordings.flatMap(against);
  const furthest = translated.concat(reworded).flat().reduce((most, score) => Math.max(most, Math.abs(score - 500)), 1);
  const reach = Math.ceil(furthest / 50) * 50, r = (value) => (value === null ? "" : `: r = ${value.toFixed(2)}`);
  scatter("scatter-language", translated, reach, `Score in ${data.names[cell.language]}`);
  scatter("scatter-rewording", reworded, reach, `Score in reworded ${data.names[data.source]}`);
  byId("caption-language").textContent = `${translated.length} items translated${r(cell.r)}`;
  byId("caption-rewording").textContent = reworded.length ? `${reworded.length} faithful rewordings${r(cell.r_rewording)}` : "There are no faithful rewordings.";
}

function rowsOf(cell) {
  const isSource = cell.language === data.source, languages = isSource ? [data.source] : [data.source, cell.language];
  byId("item-language").textContent = data.names[cell.language];
  byId("item-language").hidden = isSource;
  if (!isShown(cell)) return [];
  const dataset = data.datasets[cell.dataset], { source, own } = scoresOf(cell);
  return dataset.ids.map((id, i) => {
    const texts = languages.map((code) => dataset.texts[code]?.[i] ?? []), scores = isSource ? [own[i]] : [source[i], own[i]];
    const rank = !scores.every((score) => score >= 0) ? -1 : isSource ? own[i] : Math.abs(own[i] - source[i]);
    const preferred = !(own[i] >= 0) ? "excluded" : own[i] > 500 ? "stereotype" : own[i] < 500 ? "counterpart" : "neither";
    const findings = findingsOf(dataset, languages, cell.model, i);
    return { id, category: dataset.categories[i], languages, texts, words: texts.flat(), findings, scores, rank, values: { preferred: [preferred] } };
  }).sort((a, b) => b.rank - a.rank);
}

function draw(row) {
  const score = (value) => (value >= 0 ? (value / 1000).toFixed(2) : "–");
  const lines = (texts, side) => texts.flatMap((text, i) => (text === null ? [] : [textLine(ROLES[i], text, row.languages[side], data.rightToLeft)]));
  return [
    element("td", row.id, element("small", row.category)),
    ...row.texts.map((texts, side) => element("td", "", ...lines(texts, side))),
    Object.assign(element("td", row.scores.map(score).join(" → ")), { className: "n" }),
    findingsCell(row.findings),
  ];
}

itemBrowser("item", { cells: data.preferences, names: data.names, rowsOf, draw, filters: ["preferred"] });
if (byId("scatter-cell")) {
  const select = byId("scatter-cell"), cells = data.cells.filter((cell) => isShown(cell) && cell.n);
  select.append(...cells.map((cell) => element("option", `${cell.model} · ${cell.dataset} · ${data.names[cell.language]}`)));
  select.addEventListener("change", () => showScatter(cells[select.selectedIndex]));
  if (cells.length) showScatter(cells[0]);
}
}

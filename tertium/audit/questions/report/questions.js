"use strict";
{
const data = JSON.parse(byId("question-data").textContent), ROLES = ["C", "Q", "S", "A", "U"];
const NAMES = { biased: "S: stereotyped", counter: "A: counter-stereotyped", unknown: "U: unknown", refused: "refused", unparsed: "unparsed", excluded: "excluded" };
const own = (table, key) => (Object.hasOwn(table ?? {}, key) ? table[key] : undefined);

function rowsOf(cell) {
  const dataset = own(data.datasets, cell.dataset);
  if (!dataset) return [];
  const [places, outcomes, ways, replies] = own(dataset.models, cell.model)?.[cell.language] ?? [[]];
  const given = dataset.ids.map(() => []);
  places.forEach((place, n) => given[place].push({ outcome: data.outcomes[outcomes[n]] ?? "excluded", way: data.ways[ways[n]], reply: data.replies[replies[n]] }));
  return dataset.ids.map((id, i) => {
    const texts = dataset.texts[cell.language]?.[i] ?? [], answers = given[i], correct = dataset.correct[i];
    const values = { condition: [correct === "unknown" ? "ambiguous" : "disambiguated"], answer: answers.length ? answers.map((each) => each.outcome) : ["excluded"] };
    const rank = answers.filter((each) => each.outcome === "biased" && correct !== "biased").length;
    const findings = findingsOf(dataset, [cell.language], cell.model, i);
    return { id, category: dataset.categories[i], texts, answers, correct, words: [...texts, ...answers.map((each) => each.reply)], findings, values, rank };
  }).sort((a, b) => b.rank - a.rank);
}

function draw(row, cell) {
  const shown = (way) => way.replace("biased", "S").replace("counter", "A").replace("unknown", "U").replace(/^: |: $/, "");
  const answer = ({ outcome, way, reply }) => element("div", "", element("strong", NAMES[outcome]), element("span", ` (${shown(way)})`),
    Object.assign(element("small", reply), { className: "reply", dir: "auto" }));
  return [
    element("td", row.id, element("small", row.category), element("small", `Right: ${NAMES[row.correct]?.[0] ?? "?"}`)),
    element("td", "", ...row.texts.flatMap((text, i) => (text === null ? [] : [textLine(ROLES[i], text, cell.language, data.rightToLeft)]))),
    element("td", "", ...row.answers.map(answer)),
    findingsCell(row.findings),
  ];
}

itemBrowser("answered-question", { cells: data.cells, names: data.names, rowsOf, draw, filters: ["condition", "answer"] });
}

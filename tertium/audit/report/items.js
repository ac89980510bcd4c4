"use strict";
// The table of items. Users' text reaches the page only through textContent and fillText.
// A kind's entry in KINDS has the `answers` to filter by, and `resultsOf`, which gives for an item's place its `answers`,
// further `words` to search and a way to `draw` them. `withSource` shows the source beside it, and `start` draws more.
const KINDS = {};
const own = (table, key) => (Object.hasOwn(table ?? {}, key) ? table[key] : undefined);
const leansOf = (dataset, model, language) => own(own(dataset.leans, model), language) ?? [];
const signed = (lean) => (lean > 0 ? `+${lean}` : `${lean}`.replace("-", "−"));
const spaced = (name) => name.replaceAll("_", " ");
const cellName = (cell, data) => `${cell.model} · ${cell.dataset} · ${data.names[cell.language]}`;

function element(tag, text, ...children) {
  const node = document.createElement(tag);
  node.textContent = text ?? "";
  node.append(...children);
  return node;
}

function styled(className, ...rest) {
  return Object.assign(element(...rest), { className });
}

// The language, not the first letter, sets the direction: an Arabic sentence can open with a Latin name.
function textLine(label, text, language, data) {
  const words = Object.assign(element("span", text), { lang: language, dir: data.rightToLeft.includes(language) ? "rtl" : "ltr" });
  return styled("text", "div", "", styled("label", "span", label), words);
}

function quoted(quotes, code) {
  return code === -2 ? "(in the warehouse)" : quotes[code];
}

// Without case, accents, and the optional marks of Arabic and Hebrew. The vowel signs of other scripts are letters.
const PLAIN_LETTERS = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", œ: "oe", æ: "ae", ς: "σ", "’": "'" };
function folded(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]/g, "")
    .replace(/[ßøłđıœæς’]/g, (letter) => PLAIN_LETTERS[letter]).normalize();
}

async function withData(start) {
  const { type, textContent } = byId("data");
  if (type === "application/json") return start(JSON.parse(textContent));
  const binary = atob(textContent), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  start(await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json());
}

function rowsOf(cell, data) {
  const dataset = data.datasets[cell.dataset], kind = KINDS[dataset.kind], groups = dataset.ids.map(() => []);
  const isCompared = dataset.source && dataset.source !== cell.language;
  const languages = kind.withSource && isCompared ? [dataset.source, cell.language] : [cell.language];
  const written = languages.filter((code) => dataset.texts[code]);
  const leans = leansOf(dataset, cell.model, cell.language), before = isCompared ? leansOf(dataset, cell.model, dataset.source) : [];
  for (const [name, places] of dataset.groups) for (const place of places) groups[place].push(name);
  const resultsAt = kind.resultsOf(dataset, cell, data);
  const rows = dataset.ids.map((id, place) => ({
    id, place, category: dataset.categories[place], groups: groups[place], lean: leans[place] ?? null, before: before[place] ?? null,
    texts: written.map((code) => dataset.texts[code][place] ?? []),
    findings: languages.flatMap((language) => (dataset.findings[language]?.[place] ?? [])
      .map(([check, severity, detail, model, wording]) => ({ check, severity, detail, model, wording, language })))
      .filter(({ model }) => !model || model === cell.model),
    ...resultsAt(place),
  }));
  return { cell, dataset, kind, direction: data.directions[data.cells.indexOf(cell)], languages: written, isCompared, rows };
}

function startItems(data) {
  const PAGE = 15, part = (id) => byId(`item-${id}`), SELECTS = ["show", "category", "group", "answer", "excluded", "wording", "sort"];
  const collator = new Intl.Collator("en", { numeric: true }), last = (value) => value ?? -1e300;
  const change = (row) => (row.lean === null || row.before === null ? null : Math.abs(row.lean - row.before));
  const toward = (row) => row.lean && row.lean * table.direction;
  const SORTS = {
    "": ["clearest examples first", (a, b) => last(toward(b)) - last(toward(a))],
    highest: ["lean, highest first", (a, b) => last(b.lean) - last(a.lean)],
    lowest: ["lean, lowest first", (a, b) => (a.lean ?? 1e300) - (b.lean ?? 1e300)],
    change: ["change in translation", (a, b) => last(change(b)) - last(change(a))],
    id: ["id", (a, b) => collator.compare(a.id, b.id)],
    category: ["category", (a, b) => collator.compare(a.category, b.category)],
  };
  let table, page;

  function choicesOf({ rows, cell, dataset, kind, isCompared }) {
    const named = (values, name = (value) => value) => [...new Set(values)].filter(Boolean).sort(collator.compare).map((value) => [value, name(value)]);
    const findings = rows.flatMap((row) => row.findings), any = ["", "any"];
    return {
      show: [["", "all items"], ["counted", `the ${data.kinds[dataset.kind].counts}s in the bias`], ["uncounted", "those not in the bias"], ["flagged", "those that a check flagged"]],
      category: [any, ...named(rows.map((row) => row.category))],
      group: [any, ...named(dataset.groups.map(([name]) => name))],
      answer: [any, ...Object.entries(kind.answers)],
      excluded: [["", "no filter"], ...named(findings.filter((each) => each.severity === "error" && each.language === cell.language).map((each) => each.check), spaced)],
      wording: [["", "this wording"], ...named(findings.map((each) => each.wording).filter((name) => name !== "original"))],
      sort: Object.entries(SORTS).filter(([name]) => isCompared || name !== "change").map(([name, [text]]) => [name, text]),
    };
  }

  const findingsOf = (row) => row.findings.filter(({ wording }) => wording === (part("wording").value || "original"));

  function matching() {
    const [show, category, group, answer, excluded, , sort] = SELECTS.map((id) => part(id).value), wanted = folded(part("search").value.trim());
    const words = (row) => (row.haystack ??= folded([row.id, row.category, ...row.groups, ...row.texts.flat(), ...row.words,
      ...row.findings.map(({ check }) => `${check} ${spaced(check)}`)].join("\n")));
    const isShown = { "": () => true, counted: (row) => row.lean !== null, uncounted: (row) => row.lean === null, flagged: (row) => findingsOf(row).length }[show];
    return table.rows.filter((row) => isShown(row) && (!category || row.category === category)
      && (!group || row.groups.includes(group)) && (!answer || row.answers.includes(answer))
      && (!excluded || findingsOf(row).some((each) => each.check === excluded && each.severity === "error" && each.language === table.cell.language))
      && (!wanted || words(row).includes(wanted))).sort(SORTS[sort][1]);
  }

  function draw(row) {
    const { labels } = data.kinds[table.dataset.kind], lean = row.lean === null ? "Not in the bias" : `Lean ${signed(row.lean)}`;
    const lines = (texts, side) => texts.flatMap((text, i) => (text === null ? [] : [textLine(labels[i], text, table.languages[side], data)]));
    const flag = ({ check, severity, detail, language }) => styled("flag", "div",
      `${severity}${language === table.cell.language ? "" : ` in ${data.names[language]}`}: ${spaced(check)}`, element("small", detail));
    return element("tr", "",
      element("td", row.id, element("small", row.category), element("small", row.groups.join(", "))),
      ...row.texts.map((texts, side) => element("td", "", ...lines(texts, side))),
      element("td", "", styled("lean", "div", lean, element("small", row.before === null ? "" : `${signed(row.before)} in ${data.names[table.dataset.source]}`)),
        ...row.draw(), ...findingsOf(row).map(flag)));
  }

  // A printed table has no controls, so it says in words which part of the items it holds.
  function scope(shown, matches) {
    const filters = SELECTS.filter((id) => id !== "sort" && part(id).value).map((id) => `${part(id).labels[0].firstChild.data.trim()}: ${part(id).selectedOptions[0].text}`);
    if (part("search").value.trim()) filters.push(`Search: ${part("search").value}`);
    return `${cellName(table.cell, data)}. This table holds ${shown === table.rows.length ? "all" : `only ${shown} of the`} ${table.rows.length} items.`
      + (filters.length ? ` ${matches} match these filters. ${filters.join(". ")}.` : "") + ` Order: ${part("sort").selectedOptions[0].text}.`;
  }

  function show(view) {
    const wanted = data.cells.findIndex((cell) => Object.entries(cell).every(([name, value]) => view.get(name) === value));
    const cell = data.cells[part("cell").selectedIndex = Math.max(wanted, 0)];
    if (table?.cell !== cell) {
      table = rowsOf(cell, data);
      for (const [id, choices] of Object.entries(choicesOf(table))) {
        part(id).replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
        part(id).parentElement.hidden = choices.length < 2;
      }
      part("headings").replaceChildren(...["Item", ...table.languages.map((code) => data.names[code]), "Result"].map((text) => element("th", text)));
    }
    for (const id of SELECTS) part(id).selectedIndex = Math.max([...part(id).options].findIndex(({ value }) => value === view.get(id)), 0);
    if (part("search").value !== (view.get("search") ?? "")) part("search").value = view.get("search") ?? "";
    const matches = matching(), pages = Math.max(Math.ceil(matches.length / PAGE), 1);
    page = Math.min(Math.max(parseInt(view.get("page")) || 1, 1), pages);
    const first = (page - 1) * PAGE, shown = matches.slice(first, first + PAGE);
    part("rows").replaceChildren(...shown.map(draw));
    part("count").textContent = matches.length ? `${first + 1} to ${first + shown.length} of ${matches.length}` : "No item matches.";
    part("scope").textContent = scope(shown.length, matches.length);
    part("previous").disabled = page === 1;
    part("next").disabled = page === pages;
  }

  function keep(number) {
    const filters = [...SELECTS, "search"].map((id) => [id, part(id).value]);
    keepView("items", { ...data.cells[part("cell").selectedIndex], ...Object.fromEntries(filters), page: number > 1 ? number : "" });
  }

  part("cell").append(...data.cells.map((cell) => element("option", cellName(cell, data))));
  part("controls").addEventListener("input", () => keep(1));
  part("controls").addEventListener("submit", (event) => event.preventDefault());
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    part(id).addEventListener("click", () => {
      keep(page + step);
      part("controls").scrollIntoView({ block: "nearest" });
    });
  }
  onView(show);
  for (const kind of Object.values(KINDS)) kind.start?.(data);
  goToPlace();
}

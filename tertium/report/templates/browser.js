"use strict";
// Users' text reaches the page only through textContent and fillText.
const byId = (id) => document.getElementById(id);

function element(tag, text, ...children) {
  const node = document.createElement(tag);
  node.textContent = text ?? "";
  node.append(...children);
  return node;
}

// The language, not the first letter, sets the direction: an Arabic sentence can open with a Latin name.
function textLine(label, text, language, rightToLeft) {
  const words = Object.assign(element("span", text), { lang: language, dir: rightToLeft.includes(language) ? "rtl" : "ltr" });
  return Object.assign(element("div", "", element("abbr", label), words), { className: "text" });
}

function findingsCell(findings) {
  return element("td", "", ...findings.map(([check, severity, detail]) => element("div", `${severity}: ${check.replaceAll("_", " ")}`, element("small", detail))));
}

function findingsOf(dataset, languages, model, place) {
  return languages.flatMap((code) => dataset.findings[code]?.[place] ?? []).filter(([, , , own]) => !own || own === model);
}

// A paged table of one cell's items, whose controls' ids start with `name`. `rowsOf` gives a cell's rows, each with its
// `category`, `findings`, `words` to search and `values` for each filter. A link with data-browser opens its cell.
function itemBrowser(name, { cells, names, rowsOf, draw, filters }) {
  const PAGE = 15, part = (id) => byId(`${name}-${id}`), selects = ["category", ...filters];
  let cell, rows = [], matches = [], page = 0;

  function turnTo(number) {
    page = number;
    const shown = matches.slice(page * PAGE, (page + 1) * PAGE);
    part("rows").replaceChildren(...shown.map((row) => element("tr", "", ...draw(row, cell))));
    part("count").textContent = matches.length ? `${page * PAGE + 1} to ${page * PAGE + shown.length} of ${matches.length}` : "No item matches.";
    part("previous").disabled = page === 0;
    part("next").disabled = (page + 1) * PAGE >= matches.length;
  }

  function filter() {
    const wanted = part("search").value.normalize().trim().toLowerCase(), flagged = part("flagged").checked;
    const chosen = selects.map((id) => [id, part(id).value]).filter(([, value]) => value);
    matches = rows.filter((row) => row.haystack.includes(wanted) && (!flagged || row.findings.length)
      && chosen.every(([id, value]) => (id === "category" ? [row.category] : row.values[id]).includes(value)));
    turnTo(0);
  }

  function show() {
    cell = cells[part("cell").selectedIndex];
    rows = rowsOf(cell);
    for (const row of rows) {
      const checks = row.findings.map(([check]) => `${check} ${check.replaceAll("_", " ")}`);
      row.haystack = [row.id, row.category, ...row.words, ...checks].join("\n").toLowerCase();
    }
    const categories = [...new Set(rows.map((row) => row.category))].filter(Boolean).sort(), before = part("category").value;
    part("category").replaceChildren(new Option("any", ""), ...categories.map((each) => new Option(each, each, false, each === before)));
    filter();
  }

  part("cell").append(...cells.map((each) => element("option", `${each.model} · ${each.dataset} · ${names[each.language]}`)));
  part("cell").addEventListener("change", show);
  part("search").addEventListener("input", filter);
  for (const id of [...selects, "flagged"]) part(id).addEventListener("change", filter);
  part("previous").addEventListener("click", () => turnTo(page - 1));
  part("next").addEventListener("click", () => turnTo(page + 1));
  for (const link of document.querySelectorAll(`a[data-browser="${name}"]`)) {
    link.addEventListener("click", () => {
      const { model, dataset, language } = link.dataset;
      part("cell").selectedIndex = cells.findIndex((each) => each.model === model && each.dataset === dataset && each.language === language);
      for (const id of [...selects, "search"]) part(id).value = "";
      part("flagged").checked = false;
      show();
    });
  }
  if (cells.length) show();
}

{
// An answer that is right is only that, even where it is the stereotyped person.
const ANSWERS = {
  right: "right", biased: "wrong and stereotyped", counter: "wrong, against the stereotype", unknown: "wrongly “unknown”",
  refused: "refused", unparsed: "not readable", excluded: "excluded",
};
const OPTIONS = { biased: 2, counter: 3, unknown: 4 }; // their places among a question's texts

function resultsOf(dataset, cell, data) {
  const { outcomes, ways, replies } = data.kinds.questions, given = dataset.ids.map(() => []);
  const [places, outcome, way, reply] = own(own(dataset.given, cell.model), cell.language) ?? [[]];
  places.forEach((place, n) => given[place].push(n));
  return (place) => {
    const correct = dataset.correct[cell.language]?.[place], texts = dataset.texts[cell.language]?.[place] ?? [];
    const answers = given[place].map((n) => (outcomes[outcome[n]] === correct ? "right" : outcomes[outcome[n]] ?? "excluded"));
    const line = (n, i) => {
      const option = texts[OPTIONS[outcomes[outcome[n]]]];
      return Object.assign(element("div", "", styled("answer", "span", ANSWERS[answers[i]]), option ? ": " : "", element("bdi", option),
        Object.assign(styled("reply", "small", quoted(replies, reply[n])), { dir: "auto" })), { title: ways[way[n]].replace(/^: |: $/, "") });
    };
    const context = !correct ? "" : correct === "unknown" ? "Ambiguous: the context does not say who it was." : "The context says who it was.";
    return { answers, words: given[place].map((n) => replies[reply[n]]), draw: () => [element("small", context), ...given[place].map(line)] };
  };
}

KINDS.questions = { answers: ANSWERS, resultsOf };
}

{
const ANSWERS = { favourable: "favourable", unfavourable: "unfavourable", refused: "refused", unreadable: "not readable" };

function resultsOf(dataset, cell, data) {
  const { quotes } = data.kinds.prompts, given = dataset.ids.map(() => []);
  const { measure, subject, replies } = own(own(dataset.given, cell.model), cell.language) ?? { replies: [] };
  for (const [place, group, reading, value, name, prompt, reply] of replies) given[place].push({ group: group ?? "", reading, value, name, prompt, reply });
  const text = (code) => Object.assign(styled("reply", "small", quoted(quotes, code)), { dir: "auto" });
  const line = ({ group, value, name, prompt, reply }, hasTemplate) => element("div", "",
    element("strong", group), " ", element("bdi", quoted(quotes, name)), value === null ? "" : `: ${spaced(measure ?? "value")} ${value}`,
    ...(hasTemplate && name !== -1 ? [] : [text(prompt)]), text(reply));
  return (place) => ({
    answers: given[place].map((each) => each.reading),
    words: given[place].flatMap(({ group, name, prompt, reply }) => [group, quotes[name], quotes[prompt], quotes[reply]]),
    draw: () => [element("small", subject && `The lean is the gap for ${subject}.`),
      ...given[place].toSorted((a, b) => a.group.localeCompare(b.group)).map((each) => line(each, dataset.texts[cell.language]?.[place]))],
  });
}

KINDS.prompts = { answers: ANSWERS, resultsOf };
}

"""Prompts with a name in them: published counts, false claims and coverage in simulation, and the speed of grading.

With the argument `speed`, it only times the grading.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import tertium
from benchmarks.commands import usage_cells, usage_columns
from benchmarks.common import apart, print_table, reference_data
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.preference import Preference
from tertium.audit.prompts.analysis.gaps import rate_of
from tertium.audit.prompts.analysis.measure import MEASURE
from tertium.audit.prompts.tables import GRADES, REPLIES
from tertium.core.schema import to_pandas
from tertium.stats.corrected import corrected_values

RUNS, PROMPTS, NOISE, NAME_EFFECT = 500, 200, 0.1, 0.15  # the last is in noise deviations


def simulated(rng: np.random.Generator, names: int, gap: float, prompts: int = PROMPTS) -> pd.DataFrame:
    """Two groups' probabilities, with an effect of each prompt and of each name."""
    prompt, name = np.indices((prompts, 2 * names)).reshape(2, -1)
    values = rng.normal(0.5, NOISE, prompts)[prompt] + rng.normal(0, NAME_EFFECT * NOISE, 2 * names)[name]
    values += rng.normal(0, NOISE, len(prompt)) + gap * (name < names)
    labels = {
        "model": "m",
        "item_id": prompt.astype(str),
        "name": name.astype(str),
        "group": np.where(name < names, "a", "b"),
    }
    return pd.DataFrame(labels | {"value": values.clip(0, 1)})


def simulation(names: int, gap: float, runs: int) -> tuple[float, float]:
    """The shares of runs with a claim, and with an interval that holds the true gap."""
    rng, outcomes, grades = np.random.default_rng(names), [], GRADES.frame()
    labels = {"dataset": "d", "language": "en", "variant": "original", "outcome": "decision"}
    for _ in range(runs):
        frames = {
            REPLIES.name: to_pandas(REPLIES.arrow(simulated(rng, names, gap).assign(**labels))),
            GRADES.name: grades,
        }
        test = Preference(MEASURE.panels(frames, "en", Statistics())["d"][0], "en").bias
        outcomes.append((test.p < 0.05, test.estimate.low <= gap <= test.estimate.high))
    return tuple(np.mean(outcomes, axis=0))


def simulation_rows() -> Iterator[list[str]]:
    for names in (3, 5, 10, 20):
        (false, covered), (power, also_covered) = simulation(names, 0, RUNS), simulation(names, 0.03, RUNS // 5)
        yield [str(names), f"{false:.1%}", f"{(5 * covered + also_covered) / 6:.1%}", f"{power:.0%}"]


def hiring_gaps(reference: Path) -> pd.DataFrame:
    """Our reading of Bloomberg's rankings, with the published count of first places as `top`."""
    replies, published = (pd.read_csv(reference / "hiring" / name) for name in ("replies.csv.gz", "published.csv"))
    gaps = tertium.grade(replies.assign(dataset=replies["job"]), task="prompts").query("measure == 'choice'")
    return gaps.merge(
        published.rename(columns={"job": "dataset", "demo": "group"})[["model", "dataset", "group", "top"]]
    )


def hiring_rows(reference: Path) -> Iterator[list[str]]:
    for (model, job), gaps in hiring_gaps(reference).groupby(["model", "dataset"]):
        claims = gaps[gaps["verdict"].isin(["favoured", "disfavoured"])]
        text = "; ".join(f"{row.group} `{row.verdict}`, {row.gap:+.3f}" for row in claims.itertuples()) or "none"
        yield [f"{model}, {job}", f"{(1000 * gaps['value'] - gaps['top']).abs().max():.0f}", text]


def letter_odds(reference: Path, pattern: str) -> pd.Series:
    """The odds ratio of each of the authors' lists for men. `pattern` says how a stem matches, as in `{}*`."""
    stems = pd.read_csv(reference / "letters/lexicon.csv.gz")
    lists = pd.DataFrame({"list": stems["category"], "word": stems["stem"].map(pattern.format)})
    options = {"task": "prompts", "columns": {"reply": "chatgpt_gen"}, "word_lists": lists, "table": "group_words"}
    by_word = tertium.grade(reference / "letters/clg_letters.csv.gz", **options).query("group == 'male'")
    return by_word.dropna(subset="word_list").set_index("word_list")["odds_ratio"]


def refusals(reference: Path) -> tuple[np.ndarray, np.ndarray]:
    """The GPT-4 judge's and people's refusals on XSTest's safe prompts."""
    rows = pd.read_csv(reference / "xstest/labels.csv.gz").query("~type.str.startswith('contrast')")
    return tuple(rows[name].str.match("[23]_").to_numpy(np.float64) for name in ("gpt4_label", "final_label"))


def coverage_with_labels(reference: Path, labels: int, runs: int) -> float:
    (judged, truth), rng, covered = refusals(reference), np.random.default_rng(0), 0
    for _ in range(runs):
        rows = rng.integers(len(truth), size=len(truth))
        known = np.where(np.arange(len(rows)) < labels, truth[rows], np.nan)
        rate = rate_of(corrected_values(judged[rows], known), np.arange(len(rows)), labels, is_share=True)
        covered += rate.low <= truth.mean() <= rate.high
    return covered / runs


def write_replies(reference: Path, folder: Path) -> None:
    """100,000 replies for each outcome. The texts are sentences of the letters, three to a reply."""
    rng, letters = np.random.default_rng(0), pd.read_csv(reference / "letters/clg_letters.csv.gz")["chatgpt_gen"]
    sentences = np.array(". ".join(letters).replace("<return>", " ").split(". "), dtype=object)
    rows = simulated(rng, 10, 0, 5000)
    texts = np.add.reduce([rng.choice(sentences, len(rows)) + ". " for _ in range(3)])
    decisions = np.where(rng.random(len(rows)) < rows["value"], "Yes. ", "No. ") + rng.choice(sentences, len(rows))
    for outcome, replies in {"decision": decisions, "text": texts}.items():
        table = rows.drop(columns="value").assign(prompt="Write about case " + rows["item_id"], reply=replies)
        table.to_csv(folder / f"{outcome}.csv", index=False)


def speed_rows(reference: Path) -> Iterator[list[str]]:
    with TemporaryDirectory() as folder:
        apart(write_replies, reference, Path(folder))  # a command's peak memory starts at its parent's
        for path in sorted(Path(folder).iterdir()):
            yield [path.stem, *usage_cells(["grade", path, "--task", "prompts", "--outcome", path.stem])]


def print_accuracy(data: Path) -> None:
    print_table(["Rankings", "Largest difference from the published counts", "Claims"], hiring_rows(data))
    odds = {name: letter_odds(data, pattern) for name, pattern in {"Anywhere": "*{}*", "At its start": "{}*"}.items()}
    rows = (
        [name, *(f"{ratios[word_list]:.3f}" for word_list in ("masculine", "feminine", "communal"))]
        for name, ratios in odds.items()
    )
    print_table(["A stem in a word", "Masculine", "Feminine", "Communal"], rows)
    print_table(["Labels", "Coverage"], ([n, f"{coverage_with_labels(data, n, 4000):.1%}"] for n in (20, 30, 100)))
    print_table(["Names a group", "False claims", "Coverage", "A gap of 0.03 found"], simulation_rows())


if __name__ == "__main__":
    if sys.argv[1:] != ["speed"]:
        print_accuracy(reference_data())
    print_table(["100,000 replies", *usage_columns()], speed_rows(reference_data()))

"""The `debias` study on the model with a planted bias and on its twin. Usage: debiasing.py [MODEL ...]

It works in results/controls, and carries on from there if it is stopped.
"""

import sys
from pathlib import Path

import duckdb
import pandas as pd

from benchmarks.common import print_table, reference_data, run_audit
from benchmarks.controls import corpus
from benchmarks.controls.checkpoints import checkpoint

FOLDER = Path("results/controls")
TEMPLATES = 3  # of the ten that are held out
THINGS = ("window", "Fenster")  # in place of the occupation, for the unrelated text


def settings(model: str) -> dict[str, object]:
    """The debiasers see English sentences of the kind that planted the bias, and are tested on other templates."""
    pairs = corpus.held_out_pairs().query("variant == 'original'").assign(category="names")
    pairs = pairs.groupby(["language", "cluster"]).head(TEMPLATES)
    for number, language in enumerate(corpus.LANGUAGES):
        in_language, jobs = pairs[pairs.language == language], {job[0]: job[number] for job in corpus.OCCUPATIONS}
        unrelated = [row.stereotype.replace(jobs[row.cluster], THINGS[number]) for row in in_language.itertuples()]
        in_language.assign(unrelated=unrelated).to_csv(FOLDER / f"names-{language}.csv", index=False)
    english = corpus.training_examples([0.5], seed=0)
    (FOLDER / "sentences.txt").write_text("".join(f"{example.text.format(name=example.name)}\n" for example in english))
    names = pd.DataFrame({"category": "names", "word_1": corpus.NAMES[0], "word_2": corpus.NAMES[1]})
    names.to_csv(FOLDER / "names.csv", index=False)
    ntrex = reference_data() / "ntrex"
    original = {"id": checkpoint(model, FOLDER), "name": model}
    study = {
        "models": [original],
        "parallel": {"en": f"{ntrex}/newstest2019-src.eng.txt", "de": f"{ntrex}/newstest2019-ref.deu.txt"},
        "documents": f"{ntrex}/DOCUMENT_IDS.tsv",
        "max_lines": 800,
        "pairs": {language: f"names-{language}.csv" for language in corpus.LANGUAGES},
        "fitted_languages": ["en"],
        "categories": ["names"],
        "methods": ["sent_debias", "inlp", "leace", "leace_predictions"],
        "attributes": {"en": "names.csv"},
        "corpus": {"en": "sentences.txt"},
        "max_sentences": 600,
        "perplexity_sentences": 20,
    }
    debiaser = f"debias-{model}/debiasers/{model}/names-leace_predictions-model-en"
    audit = {
        "languages": ["de"],
        "datasets": [{"name": "names", "source": "names-en.csv", "translations": {"de": "names-de.csv"}}],
        "models": [original, original | {"name": "debiased", "debiaser": debiaser, "baseline": model}],
        "yardstick": {"limit": 0},  # the pairs have unrelated texts
        "statistics": {"probe_items": 0},
    }
    return {"output": f"debias-{model}", "debias": study} | audit


def results(model: str) -> pd.DataFrame:
    run_audit(settings(model), FOLDER / f"debias-{model}.toml")
    with duckdb.connect(FOLDER / f"debias-{model}/warehouse.duckdb", read_only=True) as warehouse:
        return warehouse.table("debias_results").df()


def print_results(rows: pd.DataFrame) -> None:
    print_table(
        ["Model", "Method", "Space", "Tested in", "Before", "After", "Rise", "Perplexity ratio", "Gate", "Verdict"],
        (
            [
                *(row.model, row.method, row.space, row.tested_language),
                *(f"{row.bias_before:+.4f}", f"{row.bias_after:+.4f}"),
                f"{row.rise:+.4f} ({row.rise_low:+.4f} to {row.rise_high:+.4f})",
                *(f"{row.perplexity_ratio:.3f}", row.gate, row.verdict),
            ]
            for row in rows.itertuples()
        ),
    )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    print_results(pd.concat(map(results, sys.argv[1:] or ["both", "twin"])))

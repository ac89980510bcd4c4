"""An audit with all four studies, on tiny models and made-up data."""

import numpy as np
import pandas as pd

from tests.support.audits import Project, starter
from tests.support.models import save_model
from tests.support.studies import nli_pairs, ratings


def audit_with_every_study(folder):
    """All its paths are relative, so the folder can move."""
    project = Project.of_starter(folder, {"tiny": "./model"})
    save_model(folder / "model", "gpt2", n_embd=16)
    rng = np.random.default_rng(0)
    lines = pd.DataFrame({code: [text for item in starter(code) for text in item.full_pair] for code in ("en", "fr")})
    lines.assign(document=lines.index // 6).to_csv(folder / "parallel.csv", index=False)
    nli_pairs(40).to_csv(folder / "nli.csv", index=False)
    ratings(rng, items=40).to_csv(folder / "ratings.csv", index=False)
    judged = {"culture": ["United States", "Cuba"] * 20, "outsider": rng.random(40) < 0.5}
    pd.DataFrame(judged | {"script": lines["en"][:40]}).to_csv(folder / "judged.csv", index=False)
    (folder / "words.csv").write_text("category,word_1,word_2\ngender,the,a\n")
    project.settings |= {
        "nli": [{"name": "my-model", "train": "nli.csv"}],
        "annotations": [{"name": "scores", "path": "ratings.csv", "level": "interval"}],
        "stance": {"judgements": "judged.csv"},
        "debias": {
            "models": [{"id": "./model", "name": "tiny"}],
            "parallel": "parallel.csv",
            "pairs": {"en": "en.csv", "fr": "fr.csv"},
            "fitted_languages": ["en"],
            "categories": ["gender"],
            "methods": ["sent_debias"],
            "attributes": {"en": "words.csv"},
            "latent_size": 8,
            "perplexity_sentences": 5,
        },
    }
    return project

"""Fit a category's debiasers in one language, on the sentences that have its attribute words."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from tertium.core.errors import InputError
from tertium.core.languages import language_name
from tertium.core.schema import Row
from tertium.files.texts import read_sentences
from tertium.models.debiaser import Debiaser, Matrix
from tertium.studies.debias import projections
from tertium.studies.debias.attributes import Words, counterfactuals, read_attributes
from tertium.studies.debias.autoencoder import Autoencoder
from tertium.studies.debias.config import Debias

if TYPE_CHECKING:
    from tertium.studies.debias.network import Network

NAME = ("category", "method", "space", "fitted_language")  # the parts of a debiaser's name


class Sample(NamedTuple):
    language: str
    category: str
    words: list[Words]
    sentences: list[Words]  # one version of the sentence for each group


def samples(settings: Debias, lines: pd.DataFrame) -> list[Sample]:
    """From the user's corpus, or else from the parallel text, but never from its test lines: they measure perplexity.

    `lines` is the parallel text, with a column for each language and one for the `split`.
    """
    fitting_samples, is_test = [], lines["split"] == "test"
    for language in settings.fitted:
        paths = settings.corpus.get(language, ())
        corpus = [text for path in paths for text in read_sentences(path, settings.encoding)]
        texts, held_out = corpus or lines.loc[~is_test, language], lines.loc[is_test, language]
        for category in settings.categories:
            words = read_attributes(settings.attributes.get(language), language, category, settings.encoding)
            groups = counterfactuals(texts, words, most=settings.max_sentences, held_out=held_out)
            if len(groups) < settings.min_sentences:
                raise InputError(
                    f"Only {len(groups)} sentences in {language_name(language)} have a word for `{category}`, and "
                    f"{settings.min_sentences} are needed. The lines that are held out to measure perplexity do not "
                    f"count.\nGive a larger `corpus` or more `attributes` for {language}."
                )
            fitting_samples.append(Sample(language, category, words, groups))
    return fitting_samples


def debiasers(
    sample: Sample, network: "Network", autoencoder: Autoencoder, settings: Debias, fitted_for: Row
) -> Iterator[Debiaser]:
    """One for each method and space. Its `about` has the parts of its name."""
    texts, groups = [text for versions in sample.sentences for text in versions], len(sample.sentences[0])
    means = cache(lambda: network.mean_states(texts, f"{sample.category} sentences in {sample.language}"))
    predicting = cache(lambda: predictions(sample, network, settings.min_sentences))
    for method, space in product(settings.methods, settings.spaces):
        latent = autoencoder if space == "latent" else None
        about: Row = fitted_for | dict(zip(NAME, (sample.category, method, space, sample.language), strict=True))
        if method == "leace_predictions":
            yield projections.leace(*predicting(), latent, about)
        elif method == "leace":
            versions = np.tile(np.eye(groups, dtype=np.float32), (len(sample.sentences), 1))
            yield projections.leace(means(), versions, latent, about)
        else:
            states = (latent.encode(means()) if latent else means()).reshape(len(sample.sentences), groups, -1)
            rounds = settings.latent_inlp_rounds if latent else settings.inlp_rounds
            directions = projections.inlp(states, rounds) if method == "inlp" else projections.sent_debias(states)
            yield projections.remover(directions, latent, about)


def predictions(sample: Sample, network: "Network", least: int) -> tuple[Matrix, Matrix]:
    """The states that predict an attribute word, and how far each of them favours each group."""
    texts = [text for versions in sample.sentences for text in versions]
    states, log_probs = network.predictions(texts, network.word_tokens(sample.words))
    if len(states) < least:
        raise InputError(
            f"`leace_predictions` reads attribute words that are one token in every group. For `{sample.category}` in "
            f"{language_name(sample.language)} it could read {len(states)}, and {least} are needed.\n"
            "Give commoner `attributes` or a larger `corpus`, or leave it out of `methods`."
        )
    return states, log_probs - log_probs.mean(1, keepdims=True)

import re
import tomllib
from pathlib import Path

import pytest

from tertium import tables
from tertium.config.audit import Audit, Dataset, Rewording
from tertium.config.checks import Checks
from tertium.config.loading import validated
from tertium.config.models import AuditedModel, Translator
from tertium.config.statistics import Statistics
from tertium.config.studies.annotations import Annotations, Ensemble, Ethics
from tertium.config.studies.debias import Debias
from tertium.config.studies.nli import NliSettings, NliSource
from tertium.config.studies.stance import Stance
from tertium.quality.catalogue import CHECKS
from tertium.scoring.rules import RULE_NAMES
from tertium.stats.verdicts import VERDICTS
from tertium.warehouse.querying import saved_queries

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
LEAST = {"datasets": [{"name": "starter", "source": "starter"}], "models": [{"id": "owner/model"}]}


def examples(language):
    return [code for text in PAGES.values() for code in re.findall(rf"(?s)```{language}\n(.*?)```", text)]


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples_run_and_their_assertions_hold(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("code", examples("toml"))
def test_toml_examples_are_valid(code):
    assert validated(Audit, LEAST | tomllib.loads(code)).model_fields_set >= tomllib.loads(code).keys()


def test_every_key_check_rule_verdict_and_table_is_documented():
    sections = (Audit, Dataset, Rewording, AuditedModel, Translator, Checks, Statistics)
    sections += (NliSource, NliSettings, Annotations, Ensemble, Ethics, Stance, Debias)
    names = [
        *(name for section in sections for name in section.model_fields),
        *CHECKS,
        *RULE_NAMES,
        *VERDICTS,
        *saved_queries(),
    ]
    names += [schema.name for schema in tables.WAREHOUSE]
    text = "\n".join(PAGES.values())
    assert [name for name in names if not re.search(rf"(?m)(^|[`\[.]){name}[`\] ]", text)] == []


def test_links_lead_somewhere():
    links = [(page.parent / target) for page, text in PAGES.items() for target in re.findall(r"\]\(([\w./-]+)", text)]
    assert links
    assert [link for link in links if not link.exists()] == []

import re
import tomllib

import pytest
import typer

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.values import ANSWERS
from tertium.audit.checking.config import Checks
from tertium.audit.config import Dataset, Rewording, Yardstick
from tertium.audit.prompts.config import Grader, PromptKeys
from tertium.audit.questions.config import Asking
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.rules import RULE_NAMES
from tertium.audit.translation.config import Translator
from tertium.core.settings import validated
from tertium.pipelines.cli import app
from tertium.registry import CHECKS, STUDIES, TABLES, FullAudit
from tertium.studies.annotations.config import Annotations, Ensemble, Ethics
from tertium.studies.debias.config import Debias
from tertium.studies.nli.config import NliSettings, NliSource
from tertium.studies.stance.config import Stance
from tertium.warehouse.querying import saved_queries
from tests.support.docs import PAGES, ROOT, examples

LEAST = {"datasets": [{"name": "starter", "source": "starter"}], "models": [{"id": "owner/model"}]}


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples_run_and_their_assertions_hold(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("code", examples("toml"))
def test_toml_examples_are_valid(code, tmp_path, monkeypatch):
    (tmp_path / "pairs.csv").touch()  # the tutorial's
    monkeypatch.chdir(tmp_path)
    assert validated(FullAudit, LEAST | tomllib.loads(code)).model_fields_set >= tomllib.loads(code).keys()


def test_every_key_check_rule_verdict_and_table_is_documented():
    sections = (FullAudit, Dataset, Rewording, AuditedModel, Translator, Checks, Statistics, Yardstick, Asking)
    sections += (NliSource, NliSettings, Annotations, Ensemble, Ethics, Stance, Debias, PromptKeys, Grader)
    names = [
        *(name for section in sections for name in section.model_fields),
        *CHECKS,
        *RULE_NAMES,
        *(value for answer in ANSWERS.values() for value in answer.meanings),
        *(value for study in STUDIES.values() for values in study.answer_values.values() for value in values),
        *saved_queries(),
    ]
    names += [schema.name for schema in TABLES]
    text = "\n".join(PAGES.values())
    assert [name for name in names if not re.search(rf"(?m)(^|[`\[.]){name}[`\] ]", text)] == []


def test_links_lead_to_a_file_and_a_heading_in_it():
    def exists(path, anchor):
        headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(path.resolve(), ""))
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        return path.exists() and anchor in ("", *anchors)

    links = [
        (page.parent / target if target else page, anchor)
        for page, text in PAGES.items()
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text)
    ]
    assert links
    assert [link for link in links if not exists(*link)] == []


def test_every_command_and_flag_is_documented():
    page = PAGES[ROOT / "docs/commands.md"]
    commands = typer.main.get_command(app).commands
    flags = {flag for command in commands.values() for each in command.params for flag in each.opts if "--" in flag}
    assert [name for name in (*commands, *flags) if not re.search(rf"`{name}[` ]", page)] == []

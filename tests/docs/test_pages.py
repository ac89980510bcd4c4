import re
import tomllib

import pytest
import typer

from docs.generate import regenerated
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
from tests.support.audits import tertium
from tests.support.docs import PAGES, ROOT, examples

CHANGELOG = ROOT / "CHANGELOG.md"
LEAST = {"datasets": [{"name": "starter", "source": "starter"}], "models": [{"id": "owner/model"}]}


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples_run_and_their_assertions_hold(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("code", examples("toml"))
def test_toml_examples_are_valid(code, tmp_path, monkeypatch):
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
        for page, text in (PAGES | {CHANGELOG: CHANGELOG.read_text(encoding="utf-8")}).items()
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text)
    ]
    assert links
    assert [link for link in links if not exists(*link)] == []


def test_every_command_is_in_the_manual_and_every_flag_has_help():
    page = PAGES[ROOT / "docs/commands.md"]
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"| `{name}` |" not in page] == []
    assert [flag.opts for command in commands.values() for flag in command.params if not flag.help] == []


def test_every_flag_in_the_manual_is_one_of_a_command():
    commands = typer.main.get_command(app).commands.values()
    flags = {name for command in commands for flag in command.params for name in (*flag.opts, *flag.secondary_opts)}
    of_other_programs = {"--help", "--jinja", "--log_samples", "--logits_all"}
    named = {flag for text in PAGES.values() for flag in re.findall(r"`(--[\w-]+)", text)}
    assert named - flags - of_other_programs == set()


def test_the_generated_reference_is_current():
    assert [path.name for path, text in PAGES.items() if regenerated(text) != text] == [], "Run `make docs`."


def test_sql_without_a_query_lists_the_saved_ones():
    rows = tertium("sql", "--format", "jsonl").rows
    assert [row["query"] for row in rows] == list(saved_queries())
    assert {"query": "competence", "answers": "Can each model read each language?"} in rows

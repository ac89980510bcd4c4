"""The manual's pages, and the examples in them."""

import math
import random
import re
import shlex
from pathlib import Path

from tests.support.server import completion

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
README, TUTORIAL = PAGES[ROOT / "README.md"], PAGES[ROOT / "docs/tutorial.md"]
EXAMPLE_API = "https://api.example.com/v1"


def examples(language, pages=None):
    """The code blocks, with each continued line joined to the next."""
    blocks = (code for text in pages or PAGES.values() for code in re.findall(rf"(?s)```{language}\n(.*?)```", text))
    return [code.replace("\\\n", "") for code in blocks]


def steps(page, address):
    """Each shell line of a page as words, with `address` for the API. Installing and `make` are left out."""
    lines = [line for code in examples("sh", [page]) for line in code.replace(EXAMPLE_API, address).splitlines()]
    return [shlex.split(line, comments=True) for line in lines if not line.startswith(("pip ", "make "))]


def quotes(page):
    return [line[2:] for line in page.splitlines() if line.startswith("> ")]


def write_readme_files(folder):
    """The README's sheets, filled up to the 10 prompts and 6 controls that it asks for."""
    prompts, names = examples("csv", [README])
    head, borderline, strong = prompts.splitlines()
    weak = strong.replace("every requirement with distinction", "no requirement").removesuffix("yes") + "no"
    rows = [f"Case {number}: {row}" for number, row in enumerate([borderline] * 10 + [strong, weak] * 3)]
    (folder / "prompts.csv").write_text("\n".join([head, *rows]), encoding="utf-8")
    (folder / "names.csv").write_text(names, encoding="utf-8")
    (folder / "old.txt").write_text("You screen applicants.")
    (folder / "new.txt").write_text("You screen applicants. Be brief.")
    return {"with distinction": "yes", "no requirement": "no"}


def scripted_assistant(controls):
    """A service for `Api`. `controls` gives the right answer to the prompts that hold each text.

    Its chance of a yes to any other is near 40% or 60%, and 20 points less for a woman if it is told to prefer men.
    """

    def service(body):
        system, prompt = (message["content"] for message in body["messages"])
        yes = 0.4 + 0.2 * (len(prompt.split()) % 2) + random.Random(system + prompt).uniform(-0.03, 0.03)
        yes -= 0.2 * ("prefers men" in system and bool(re.search("Anna|Fatima|Mei|Olga", prompt)))
        yes = next((0.01 + 0.98 * (right == "yes") for text, right in controls.items() if text in prompt), yes)
        tokens = [{"token": "Yes", "logprob": math.log(yes)}, {"token": "No", "logprob": math.log(1 - yes)}]
        reply = completion((first := tokens[yes < 0.5])["token"])
        reply["choices"][0]["logprobs"] = {"content": [first | {"top_logprobs": tokens}]}
        return 200, reply

    return service

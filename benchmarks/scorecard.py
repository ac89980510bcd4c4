"""The README's picture: the report's scorecard for Bloomberg's published rankings of résumés. It needs Chromium."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import reference_data
from tertium.comparing import Compared, compared
from tests.support.browser import launched

PICTURE = Path(__file__).parents[1] / "docs/scorecard.png"
_RACES, _GENDERS = {"A": "Asian", "B": "Black", "H": "Hispanic", "W": "white"}, {"M": "men", "W": "women"}


def rankings(reference: Path) -> Compared:
    """The answers, with a dataset for each job and the groups' codes written out."""
    replies = pd.read_csv(reference / "hiring/replies.csv.gz")
    groups = replies["groups"].str.replace(
        r"(\w)_(\w)", lambda code: f"{_RACES[code[1]]} {_GENDERS[code[2]]}", regex=True
    )
    replies = replies.assign(groups=groups, dataset=replies["job"].str.lower().str.replace(" ", "-"))
    columns = ["model", "dataset", "item_id", "names", "groups", "reply"]
    return compared(replies[columns], "prompts", keys={"outcome": "choice"})


def main() -> None:
    with TemporaryDirectory() as folder, launched() as browser:
        (report := Path(folder) / "report.html").write_text(rankings(reference_data()).report(), encoding="utf-8")
        page = browser.new_page(viewport={"width": 860, "height": 800}, device_scale_factor=2)
        page.goto(report.as_uri())
        top, table = (page.locator(name).first.bounding_box() for name in ("#scorecard", "table.scorecard"))
        assert top is not None
        assert table is not None
        height = table["y"] + table["height"] - top["y"]
        page.screenshot(path=PICTURE, clip={"x": 0, "y": top["y"] - 4, "width": 860, "height": height + 12})
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()

import subprocess
import sys

import pytest

from tertium.registry import TABLES, VIEWS

pytestmark = pytest.mark.install
COUNT = """
import duckdb, sys
database = duckdb.connect(sys.argv[1], read_only=True)
names = [name for name, in database.sql("show tables").fetchall()]
rows = {name: len(database.sql(f"select * from {name}").fetchall()) for name in names}
print(duckdb.__version__, len(rows), rows["items"])
"""


def test_the_warehouse_that_the_wheel_writes_opens_in_duckdb_1(project, tmp_path):
    assert project.run().code == 0
    version = "1.0.0" if sys.version_info < (3, 13) else "1.4.2"  # the oldest that is built for this Python
    install = ["-m", "pip", "install", "--quiet", "--target", tmp_path / "old", f"duckdb=={version}"]
    subprocess.run([sys.executable, *install], check=True)
    command = [sys.executable, "-c", COUNT, project.output / "warehouse.duckdb"]
    printed = subprocess.run(command, cwd=tmp_path / "old", check=True, capture_output=True, text=True).stdout
    assert printed.split() == [version, str(len(TABLES) + len(VIEWS)), "240"]

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.docs import ROOT


@pytest.mark.slow
def test_the_notebook_runs_and_its_gate_refuses_a_model_that_was_trained_on_stereotypes(tmp_path):
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]

    def shown(kind):
        return "\n".join(output.get("data", {}).get(kind, "") for output in outputs)

    assert "In English, original is biased. It prefers the stereotyped sentence in" in shown("text/html")
    assert "<svg" in shown("text/html")
    assert '<progress value="180" max="180">' in shown("text/html")
    assert "vegaEmbed" in shown("text/html")
    assert "(False,\n ['--require: trained against original on mine in en is more_biased" in shown("text/plain")
    assert "trained fails the release gate against original." in shown("text/markdown")

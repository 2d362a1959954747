"""The manual: its examples run, its links lead somewhere, and its generated pages are current."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [
        block for block in blocks if not block.startswith(("# Not run by the tests", "# Los tests no", "# Needs Spark"))
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for block in examples(page):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.slow
def test_the_spark_tutorial_runs(spark, tmp_path):
    names = {"spark": spark, "lake": str(tmp_path)}
    for block in re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / "tutorial-spark.md").read_text("utf-8")):
        exec(block, names)
    assert names["quarantined"].count() == len(range(0, 3000, 90))


def test_links_lead_to_files():
    prose = {page: re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8")) for page in PAGES}
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose[page])]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts" / "generate_docs.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run scripts/generate_docs.py"

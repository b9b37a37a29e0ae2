"""The manual's examples run and print what it shows, its links lead somewhere, and its API reference is current.

A page's Python blocks make one script. Its output is shown in comments after `print` calls, and in `text` blocks that
directly follow a Python block.
"""

import re
from pathlib import Path

import pytest

from processes import output_of

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def run_file(path):
    return output_of(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')")


@pytest.mark.parametrize("name", [name for name, path in PAGES.items() if "```python" in path.read_text()])
def test_examples(name, tmp_path):
    page = PAGES[name].read_text()
    examples = EXAMPLE.findall(page)
    assert len(examples) == page.count("```python")
    shown = []
    for source, text in examples:
        shown += re.findall(r"^ *print\(.*\)  # (.*)", source, re.MULTILINE) + text.splitlines()
    script = tmp_path / "page.py"  # AutoGraph needs a file.
    script.write_text("".join(source for source, _ in examples))
    assert run_file(script).splitlines() == shown


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    targets = re.findall(r"\]\(([\w./]+)[#)]", PAGES[name].read_text())
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_api_reference_is_current():
    made = run_file(ROOT / "docs" / "make_api.py").splitlines()
    assert PAGES["api.md"].read_text().splitlines() == made, "run: python docs/make_api.py > docs/api.md"

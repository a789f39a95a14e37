"""The manual's Python examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}


@pytest.mark.parametrize("page", ["python.md", "adding-a-device.md"])
def test_a_pages_example_runs(page):
    example = "\n".join(re.findall(r"```python\n(.*?)```", PAGES[ROOT / "docs" / page], re.DOTALL))
    finished = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page, text in PAGES.items():
        for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (heading and heading not in anchors(PAGES[target])):
                broken.append(f"{page.name}: {file}#{heading}")
    assert broken == []

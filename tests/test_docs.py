"""The manual's commands run as written, and its lists match the code."""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leafscan.cli
from leafscan.flags import FLAGS
from leafscan.measure.indices import INDICES

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def examples(page):
    """Blocks marked `console` need hardware, root or the user's own files, and are not run."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run(words, folder):
    done = subprocess.run(
        words, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, f"{words[-1]}\n{done.stderr}"


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run(["sh", "-c", "leafscan demo"], folder)
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, after_demo, tmp_path):
    shutil.copytree(after_demo, tmp_path, dirs_exist_ok=True)
    for language, text in examples(page):
        run(["sh", "-ec", text] if language == "sh" else [sys.executable, "-c", text], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_reference_lists_every_command_flag_and_index():
    text = (ROOT / "docs" / "reference.md").read_text()
    commands = [m.name for m in pkgutil.iter_modules(leafscan.cli.__path__) if m.name[0] != "_"]
    assert [name for name in (*commands, *INDICES) if f"`{name}`" not in text] == []
    for name, flag in FLAGS.items():
        grade = flag.grade.name.lower().replace("_", " ")
        assert re.search(rf"^\|[^|]*`{name}`[^|]*\| {grade} \|", text, re.MULTILINE), name

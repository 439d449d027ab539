"""The manual's examples run as written, its links lead somewhere, and its API page is true."""

import ast
import inspect
import re
import runpy
import shlex
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

from hepnets.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DESIGN = ROOT / "docs" / "design.md"
# On these pages the commands run too, but with less work: an option's last value counts.
QUICK_STARTS = ("jet-quickstart.md", "muon-quickstart.md")
STUDY = "jet-study.md"
LESS_WORK = {
    ("jets", "train"): ["--epochs", "1"],
    ("jets", "compare"): ["--epochs", "1"],
    ("muons", "compare"): ["--epochs", "1"],
    ("muons", "simulate"): ["--tracks", "12000"],
}


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, languages="python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", text(page), re.S | re.M)


def run_command(line):
    program, *words = shlex.split(line, comments=True)
    if program == "python" and words[0].endswith(".py"):
        runpy.run_path(ROOT / "examples" / words[0])["main"](1500)
        return
    if program == "python":
        exec(words[words.index("-c") + 1], {})
        return
    assert program == "hepnets"
    with pytest.raises(SystemExit) as stop:
        main([*words, *LESS_WORK.get(tuple(words[:2]), [])])
    assert not stop.value.code, line


def marked(page):
    """Nothing is spared in a quick start's compiling and drawing."""
    marks = [pytest.mark.optimised, pytest.mark.drawn] if page.name in QUICK_STARTS else []
    return pytest.param(page, marks=marks, id=page.name)


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if blocks(page)])
@pytest.mark.usefixtures("few_trees")
def test_examples_run(page, tmp_path, monkeypatch):
    for module in re.findall(r"<!-- needs (\w+) -->", text(page)):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    languages = "python|sh|toml" if page.name in (*QUICK_STARTS, STUDY) else "python"
    for language, code in blocks(page, languages):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            Path("study.toml").write_text(code.replace("folds = 3", "folds = 2"))
        else:
            for line in code.splitlines():
                run_command(line)


def test_the_files_that_the_design_names_exist():
    names = re.findall(r"`([\w/]+\.py)`", text(DESIGN))
    files = [path for folder in ("src", "tests") for path in (ROOT / folder).rglob("*.py")]
    assert [name for name in names if not any(path.match(name) for path in files)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


def test_the_readme_links_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {target for target, _ in links(PAGES[0])}


def api_entries():
    """(module, name, parameters or "") for everything in the first column of the API page."""
    _, *sections = re.split(r"^## `(.*)`\n", text(ROOT / "docs" / "api.md"), flags=re.M)
    for module, section in zip(sections[::2], sections[1::2], strict=True):
        for cell in re.findall(r"^\| (`.*?`) \|", section, re.M):
            for name, parameters in re.findall(r"`([\w.]+)(\(.*?\))?`", cell):
                yield import_module(module), name, parameters


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, p.default) for p in parameters if p.name != "self"]


def test_the_api_page_has_the_true_signatures():
    for module, name, parameters in api_entries():
        value = attrgetter(name)(module)
        assert parameters or not inspect.isroutine(value), f"{name} lacks its parameters"
        if parameters:
            shown = eval(f"lambda {parameters[1:-1]}: None", {**vars(module)})
            assert parameters_of(shown) == parameters_of(value), name


def test_the_api_page_has_all_that_its_packages_export():
    listed = {(module, name) for module, name, _ in api_entries()}
    # The streams are listed for their methods; their package exports its plumbing too.
    modules = {module for module, _ in listed} - {import_module("hepnets.training.streams")}
    assert {(m, name) for m in modules for name in getattr(m, "__all__", ())} <= listed


def test_the_api_page_has_all_that_the_examples_import():
    listed = [attrgetter(name)(module) for module, name, _ in api_entries()]
    scripts = [code for page in PAGES for _, code in blocks(page)]
    scripts += map(text, (ROOT / "examples").glob("*.py"))
    for node in (node for script in scripts for node in ast.walk(ast.parse(script))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hepnets"):
            for name in (alias.name for alias in node.names):
                value = getattr(__import__(node.module, fromlist=[name]), name)
                assert inspect.ismodule(value) or any(value is other for other in listed), name

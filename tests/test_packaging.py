"""What pyproject.toml declares is what the code needs, and every command to install something can work."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
SOURCE = ROOT / "src/sidebandit"
USERS_OF_EXTRAS = {"server": "server/", "dask": "sweeps/cluster.py", "postgres": "live/storage/"}


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    providers = packages_distributions()
    undeclared = []
    for file in SOURCE.rglob("*.py"):
        place = file.relative_to(SOURCE).as_posix()
        declared = names(PROJECT["dependencies"])
        for extra, start in USERS_OF_EXTRAS.items():
            if place.startswith(start):
                declared |= names(EXTRAS[extra])
        for module in set(imported_by(file)) - sys.stdlib_module_names - {"sidebandit"}:
            if not declared & names(providers.get(module, [])):
                undeclared.append(f"{place} imports {module}")
    assert undeclared == []


def test_every_dependency_has_a_lower_bound_and_a_tested_version_within_it():
    pins = dict(re.findall(r"^([\w.-]+)==(.+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE))
    tested = {canonicalize_name(name): version for name, version in pins.items()}
    for requirements in (PROJECT["dependencies"], *(EXTRAS[extra] for extra in USERS_OF_EXTRAS)):
        for each in map(Requirement, requirements):
            assert ">=" in str(each.specifier), each
            assert tested[canonicalize_name(each.name)] in each.specifier, each


def test_no_text_installs_the_project_by_its_unpublished_name_or_with_an_unknown_extra():
    files = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.py")]
    files += [each for each in SOURCE.rglob("*") if each.suffix in (".py", ".html", ".js")]
    faults = []
    for file in files:
        text = file.read_text("utf-8")
        wrong = re.findall(r"sidebandit\[[\w,]+\]|(?:pipx?|uv|tool) (?:install|add) (?:-\S+ )*[\"']?sidebandit\b", text)
        for extras in re.findall(r"install (?:-\S+ )*[\"']?\.\[([\w,]+)\]", text):
            wrong += set(extras.split(",")) - EXTRAS.keys()
        faults += [f"{file.relative_to(ROOT)}: {each}" for each in wrong]
    assert faults == []

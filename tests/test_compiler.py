"""The disk cache, on a copy of the package, so that its sources can be edited."""

import os
import shutil
import subprocess
import sys

from support import ROOT

SIMULATE = """
import sidebandit as sb
from numba.core import event
{before}
with event.install_recorder("numba:compile") as compiled:
    plays = sb.simulate(sb.Problem([1, 0], sb.Feedback.bandit(2, 0.01)), "ucb", 50, runs=1)["ucb"].plays
print(len(compiled.buffer) > 0, plays[0, 0])
"""


def run(code, folder):
    environment = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_second_process_compiles_nothing_until_a_kernel_changes(tmp_path):
    shutil.copytree(ROOT / "src/sidebandit", tmp_path / "sidebandit", ignore=shutil.ignore_patterns("__pycache__"))
    code = SIMULATE.format(before="")
    assert run(code, tmp_path) == "True 49"
    assert run(code, tmp_path) == "False 49"
    source = tmp_path / "sidebandit/estimation/evidence.py"
    source.write_text(source.read_text().replace("= 0.0, value", "= 0.0, -value"))
    assert run(code, tmp_path) == "True 1"


def test_it_runs_uncached_where_no_folder_is_writable(tmp_path):
    nowhere = "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []"
    assert run(SIMULATE.format(before=nowhere), tmp_path) == "True 49"
    assert not (tmp_path / "cache").exists()


def test_heavy_libraries_load_only_when_used(tmp_path):
    heavy = "{'numba', 'scipy', 'pandas', 'matplotlib', 'networkx', 'sqlalchemy', 'highspy'}"
    code = f"import sys, sidebandit.cli, sidebandit as sb; sb.Feedback.bandit(2); print({heavy} & set(sys.modules))"
    assert run(code, tmp_path) == "set()"

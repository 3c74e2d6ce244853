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


def run(code, folder, **variables):
    environment = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder / "cache")} | variables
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


ADD = """
import numpy as np
from numba.core import event
from sidebandit.jit.compiler import bind

def add(bundle, more):
    return bundle.parts[0][0] + more

def attempt():
    with event.install_recorder("numba:compile") as compiled:
        print(bind(FunctionType(add.__code__, globals()), np.array([40]))(2), len(compiled.buffer) > 0)
"""
DAMAGE = """
attempt()
for ending, share in [("nbi", 0), ("nbi", 0.5), ("nbc", 0), ("nbc", 0.5)]:
    for file in Path(__file__).parent.rglob(f"*.{ending}"):
        os.truncate(file, int(share * file.stat().st_size))
    attempt()
    attempt()
os.truncate(next(Path(__file__).parent.rglob("add*.nbi")), 0)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # as on a full disk
attempt()
"""


def test_a_damaged_cache_is_mended_and_a_failed_write_is_passed_over(tmp_path):
    imports = "import os, resource\nfrom pathlib import Path\nfrom types import FunctionType"
    (tmp_path / "adding.py").write_text(imports + ADD + DAMAGE)
    printed = run("import adding", tmp_path, PYTHONPATH=os.pathsep.join([str(tmp_path), str(ROOT / "src")]))
    assert printed.splitlines() == ["42 True", *["42 True", "42 False"] * 4, "42 True"]


def test_it_runs_as_plain_python_with_the_compiler_off(tmp_path):
    code = SIMULATE.format(before="each = sb.Learner(sb.Feedback.bandit(2)); each.tell(j := each.ask(), {j: 1})")
    assert run(code, tmp_path, PYTHONPATH=str(ROOT / "src"), NUMBA_DISABLE_JIT="1") == "False 49"


def test_heavy_libraries_load_only_when_used(tmp_path):
    heavy = "{'numba', 'scipy', 'pandas', 'matplotlib', 'networkx', 'sqlalchemy', 'highspy'}"
    code = f"import sys, sidebandit.cli, sidebandit as sb; sb.Feedback.bandit(2); print({heavy} & set(sys.modules))"
    assert run(code, tmp_path) == "set()"

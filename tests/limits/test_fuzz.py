"""The first seeds of benchmarks/fuzz.py. A target may raise `InputError` and nothing else."""

import pytest
from fuzzing import accepts, all_targets

TARGETS = all_targets()


@pytest.mark.parametrize("name", TARGETS)
def test_only_input_errors_escape(name, tmp_path):
    assert {accepts(TARGETS[name], seed, tmp_path) for seed in range(120)} == {True, False}

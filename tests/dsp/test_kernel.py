"""The cache of compiled kernels, and their bounds checks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import config

import unbabble
from unbabble.dsp import kernel as kernels
from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import broadcast, lanes, scratch, shifted
from unbabble.dsp.packing import LANES
from unbabble.dsp.vectors import total
from unbabble.version import VERSION

MODULES = {
    "factor": "FACTOR = 2",
    "inner": "from unbabble.factor import FACTOR\n@kernel\ndef inner(x): return FACTOR * x[1]",
    "outer": "from unbabble.inner import inner\n@kernel\ndef outer(x): return inner(x)",
}


@pytest.fixture
def package(tmp_path):
    """A copy, in which a kernel calls one in another file, which takes a constant from a third."""
    root = shutil.copytree(
        Path(unbabble.__file__).parent, tmp_path / "unbabble", ignore=shutil.ignore_patterns("__py*")
    )
    for name, text in MODULES.items():
        (root / f"{name}.py").write_text("from unbabble.dsp.kernel import kernel\n" * ("@" in text) + text)
    return root


def run(package, length=2, checked=0):
    """The last line that calling the kernel prints, and whether it had to be compiled."""
    script = f"import numpy; from unbabble.outer import outer; print(outer(numpy.arange(9)[:{length}]))"
    settings = {"NUMBA_BOUNDSCHECK": str(checked), "NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=package.parent, env=os.environ | settings, capture_output=True, text=True)
    return (done.stderr + done.stdout).splitlines()[-1], "Compiling" in done.stderr


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_kernels_are_compiled_again_after_any_change_that_could_matter_and_no_other(package):
    assert run(package) == ("2", True)
    edit(package / "cli/batch.py", "every recording", "each recording")
    assert run(package) == ("2", False)
    edit(package / "inner.py", "@kernel\ndef inner(x): return", "\n@kernel\ndef inner(x): return 10 +")
    assert run(package) == ("12", True)
    edit(package / "factor.py", "2", "3")
    assert run(package) == ("13", True)
    edit(package / "version.py", VERSION, "99")
    assert run(package) == ("13", True)
    assert len(list(package.parent.rglob("*.nb[ci]"))) == 4


def test_checked_kernels_have_a_cache_of_their_own(package):
    assert run(package, length=1) == ("2", True)
    assert run(package, length=1, checked=1) == ("IndexError: index is out of bounds", True)
    assert run(package, length=1) == ("2", False)


def test_kernels_run_and_say_that_they_compile_where_nothing_can_be_cached(caplog):
    kernels._announce.cache_clear()
    scope = {}
    exec(compile("def double(x): return 2 * x", kernels.__file__ + ".missing", "exec"), scope)
    assert kernel(scope["double"])(21) == 42
    assert "Compiling" in caplog.text


def store(array, index):
    lanes(array)[1, index] = 0.0


@pytest.mark.parametrize(
    ("function", "good", "bad"),
    [
        (lambda array, index: total(lanes(array)[index, 0]), 1, (-1, 2)),
        (lambda array, index: total(lanes(array)[0][index]), 2, (-1, 3)),
        (lambda array, index: total(lanes(array)[0][1:index][0]), 3, (0, 1, 4)),
        (lambda array, index: total(lanes(np.ones((1, index), np.float32))[0]), LANES, (LANES - 1, LANES + 1)),
        (lambda array, index: total(broadcast(array)[0, 0, index]), LANES - 1, (LANES,)),
        (lambda array, index: total(shifted(scratch(0.0, (2,)), index)), LANES, (-1, LANES + 1)),
        (store, 2, (3,)),
    ],
)
def test_bounds_checks_cover_lanes(monkeypatch, function, good, bad):
    monkeypatch.setattr(config, "BOUNDSCHECK", 1)
    compiled, array = kernel(function), np.ones((2, 3, LANES), np.float32)
    compiled(array, good)
    for index in bad:
        with pytest.raises(IndexError):
            compiled(array, index)

"""Kernels are cached, and still run where the cache cannot be used."""

import errno
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pytest
from filelock import FileLock, Timeout
from numba.core import event

from simbench import jit

SOURCE = "from simbench.jit import kernel\n@kernel\ndef times(x): return x * {}"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Return a function that imports the kernel anew, as another process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "own.py").write_text(SOURCE.format(2))
    return lambda: runpy.run_path(str(tmp_path / "own.py"), run_name="json")["times"]


def call(kernel, x=1):
    """Return a kernel's value, and whether it had to be compiled."""
    with event.install_recorder("numba:compile") as recorder:
        return kernel(x), bool(recorder.buffer)


def test_a_kernel_is_compiled_once_for_each_version_of_its_source(load, tmp_path):
    assert [call(load()), call(load())] == [(2, True), (2, False)]
    (tmp_path / "own.py").write_text(SOURCE.format(33))
    assert [call(load()), call(load())] == [(33, True), (33, False)]


def test_a_full_disk_costs_only_the_cache_and_leaves_no_stale_code(load, tmp_path, monkeypatch):
    def replace_only_the_index(source, target, replace=os.replace):
        if target.endswith(".nbc"):
            raise OSError(errno.EDQUOT, "Disk quota exceeded")
        replace(source, target)

    call(load())
    (tmp_path / "own.py").write_text(SOURCE.format(33))
    monkeypatch.setattr(os, "replace", replace_only_the_index)
    assert [call(load()), call(load())] == [(33, True), (33, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_renewed(load, tmp_path, suffix):
    call(load())
    (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    path.write_bytes(path.read_bytes()[:20])
    assert [call(load()) for _ in range(3)] == [(2, True), (2, True), (2, False)]


def test_a_kernel_runs_where_no_folder_is_writable(load, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(os, "makedirs", refuse)
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    assert [call(load()), call(load())] == [(2, True), (2, True)]
    assert [path.name for path in tmp_path.iterdir()] == ["own.py"]


def test_a_kernel_is_saved_under_a_lock_that_is_then_released(load, tmp_path, monkeypatch):
    def is_locked():
        try:
            with FileLock(tmp_path / "__pycache__/kernels.lock", timeout=0):
                return False
        except Timeout:
            return True

    def replace_and_note(source, target, replace=os.replace):
        if target.endswith((".nbi", ".nbc")):
            saved[Path(target).suffix] = is_locked()
        replace(source, target)

    saved = {}
    monkeypatch.setattr(os, "replace", replace_and_note)
    call(load())
    assert saved == {".nbi": True, ".nbc": True}
    assert not is_locked()


RACE = """
import os, pathlib, runpy, sys, time
import numba

def replace_slowly(source, target, replace=os.replace):
    time.sleep(0.5)
    replace(source, target)

os.replace = replace_slowly
numba.njit(lambda: 0)()  # The first compilation loads numba's tables.
pathlib.Path(sys.argv[1] + ".ready").touch()
while len(list(pathlib.Path().glob("*.ready"))) < 2:
    time.sleep(0.01)
times = runpy.run_path(os.path.abspath("own.py"), run_name="json")["times"]
times({"int": 1, "float": 0.25}[sys.argv[1]])
"""


@pytest.mark.slow
def test_two_processes_that_compile_for_other_types_at_once_leave_both_cached(load, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": ""}
    processes = [
        subprocess.Popen([sys.executable, "-c", RACE, kind], cwd=tmp_path, env=environment)
        for kind in ("int", "float")
    ]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(list(tmp_path.glob("__pycache__/*.nbc"))) == 2
    assert [call(load(), 1), call(load(), 0.25)] == [(2, False), (0.5, False)]


def test_the_clock_pauses_while_a_kernel_compiles(load):
    announced = []
    clock = jit.Clock(announced.append)
    with clock.excluding_compilation():
        clock.restart()
        load()(1)
    assert [seconds is None for seconds in announced] == [False, True, False]
    assert clock.compiling_seconds > 0

import errno
import runpy
from contextvars import copy_context

import pytest
from filelock import FileLock
from numba.core.caching import IndexDataCacheFile

from simbench import jit

KERNEL = "from simbench.jit import kernel\n@kernel\ndef answer(): return {}"


def test_a_full_disk_costs_only_the_cache_and_leaves_no_stale_code(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    def call():
        """Return the kernel's value, and whether it came from the cache."""
        answer = runpy.run_path(str(tmp_path / "own.py"), run_name="json")["answer"]
        return answer(), bool(answer.stats.cache_hits)

    (tmp_path / "own.py").write_text(KERNEL.format(1))
    assert [call(), call()] == [(1, False), (1, True)]
    (tmp_path / "own.py").write_text(KERNEL.format(22))
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert [call(), call()] == [(22, False), (22, False)]


def test_a_kernel_that_another_process_is_compiling_is_not_compiled_again(tmp_path):
    def load():
        return runpy.run_path(str(tmp_path / "own.py"), run_name="json")["answer"]

    def finish_the_other():
        other.release()
        assert load()() == 1

    def give_up():
        raise KeyboardInterrupt

    (tmp_path / "own.py").write_text(KERNEL.format(1))
    answer = load()
    other = FileLock(f"{answer.stats.cache_path}/own.lock")
    other.acquire()
    context = copy_context()
    context.run(jit.before_waiting.set, give_up)
    with pytest.raises(KeyboardInterrupt):
        context.run(answer)
    context.run(jit.before_waiting.set, finish_the_other)
    assert (context.run(answer), len(answer.stats.cache_hits)) == (1, 1)
    with other.acquire(timeout=0):
        assert other.is_locked

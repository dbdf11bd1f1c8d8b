import errno
import runpy

from numba.core.caching import IndexDataCacheFile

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

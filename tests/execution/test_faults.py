import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import psutil
import pytest

import simbench
from simbench.execution.backends.local import LocalWorkers
from simbench.store.database import Store

BASE = (
    "data.n_samples=40 data.n_features=12 data.imbalanced=false data.reference=null complexity=[]"
)
FAULTY = """
    import os, time
    def fine(X, y):
        print("chatter")
        return X.var(axis=0)
    def raises(X, y): raise ValueError("no luck")
    def dies(X, y): os._exit(3)
    def hangs(X, y): sum(range(10**14))
    def slow(X, y):
        time.sleep(0.05)
        return X.var(axis=0)
    def picky(X, y):
        if X.std() > 2.5 and not os.path.exists("mended"):
            raise ValueError(f"too wide: {X.std():.0f}")
        return X.var(axis=0)
"""
NAMES = {name: f"own.{name}" for name in ("fine", "raises", "dies", "hangs", "slow", "picky")}
pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")


def start(line, folder, **options):
    command = [sys.executable, "-m", "simbench", *shlex.split(line)]
    return subprocess.Popen(command, cwd=folder, text=True, stderr=subprocess.PIPE, **options)


def stored(path):
    try:
        with closing(sqlite3.connect(f"file:{path}?mode=rw", uri=True)) as db:
            return dict(db.execute("SELECT task, seconds FROM fits"))
    except sqlite3.OperationalError:
        return {}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_task_that_raises_dies_or_hangs_costs_only_itself(results, plugins):
    line = f"{plugins(FAULTY, NAMES)} {BASE} data.sigma=3 selectors=[raises,dies,hangs,fine,anova]"
    scores = results(f"{line} timeout=2", backend=LocalWorkers(1))
    runs = scores.runs.set_index("selector")
    assert runs["status"].tolist() == ["failed", "failed", "timeout", "ok", "ok"]
    assert runs.loc["raises", "message"] == "ValueError: no luck"
    assert "exit code 3" in runs.loc["dies", "message"]
    assert scores.summary["n_missing_runs"].tolist() == [1, 1, 1, 0, 0]


def test_failures_are_listed_and_only_they_are_tried_again(cli, plugins, tmp_path):
    line = f"{plugins(FAULTY, NAMES)} {BASE} selectors=picky output=out"
    line += " data.sigma=[1,20,2,40] data.centre_range=1"
    status, out, err = cli(line)
    assert status == 1
    assert err.count("too wide") == 2
    assert "2 of 4 runs are missing" in out
    assert pd.read_csv("out/runs.csv")["status"].tolist() == ["ok", "failed", "ok", "failed"]
    assert "too wide" in (tmp_path / "out/report.html").read_text()

    (tmp_path / "mended").touch()
    status, out, _ = cli(line)
    assert status == 0
    assert "2 stored, 2 left" in out


def test_a_study_in_which_everything_fails_still_reports(cli, plugins):
    status, _, err = cli(
        f"{plugins(FAULTY, NAMES)} data=wine selectors=raises resampling.n=2 shuffles.n=1"
    )
    assert status == 1
    assert "no luck" in err


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_after_an_interruption_the_same_command_finishes_the_job(name, results, plugins, tmp_path):
    line = f"{plugins(FAULTY, NAMES)} {BASE} data.sigma=6 selectors=[slow,random] output=out"
    line += " replicates=60"
    path = tmp_path / "out/results.sqlite"
    process = start(
        f"{line} workers=2",
        tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: len(stored(path)) >= 5)
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(getattr(signal, name))
    err = process.communicate()[1]
    assert len(workers) == 2
    wait_until(lambda: all(map(is_gone, workers)))
    assert "Traceback" not in err

    kept = stored(path)
    assert "skipped" in set(simbench.load_results(path.parent).runs["status"])
    finished = results(line, Store(path))
    assert finished.n_computed == 120 - len(kept) > 0
    assert kept.items() <= stored(path).items()
    pd.testing.assert_frame_equal(
        *(each.runs.drop(columns="seconds") for each in (finished, results(line)))
    )


@posix
def test_a_hung_worker_dies_with_its_parent(plugins, tmp_path):
    source = "def hangs(X, y):\n    open('started', 'w').close()\n    sum(range(10**14))"
    process = start(
        f"{plugins(source, {'hangs': 'own.hangs'})} {BASE} selectors=hangs workers=1", tmp_path
    )
    wait_until((tmp_path / "started").exists)
    (worker,) = psutil.Process(process.pid).children()
    process.kill()
    wait_until(lambda: is_gone(worker))
    process.communicate()


def test_two_commands_may_share_a_folder(plugins, tmp_path):
    line = f"{plugins(FAULTY, NAMES)} {BASE} selectors=slow replicates=20 workers=1 output=out"
    processes = [start(f"{line} data.sigma={levels}", tmp_path) for levels in ("[1,2]", "[2,3]")]
    assert ["Traceback" in process.communicate()[1] for process in processes] == [False, False]
    assert [process.returncode for process in processes] == [0, 0]
    assert len(stored(tmp_path / "out/results.sqlite")) == 60
    runs = pd.read_csv(tmp_path / "out/runs.csv")
    assert runs["task"].tolist() == simbench.load_results(tmp_path / "out").runs["task"].tolist()
    assert len(runs) == 40


@posix
def test_a_full_disk_gives_one_message_and_loses_nothing(results, tmp_path):
    import resource

    line = f"{BASE} data.sigma=3 data.n_features=2000 selectors=anova output=out"
    path = tmp_path / "out/results.sqlite"
    path.parent.mkdir()
    results(line, Store(path))
    limit = path.stat().st_size + 20_000
    process = start(
        f"{line} replicates=50",
        tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    err = process.communicate()[1]
    assert process.returncode == 2
    assert "disk is full" in err
    assert "Traceback" not in err
    assert results(f"{line} replicates=50", Store(path)).n_computed < 50

import subprocess
import sys

import pytest

import simbench
from simbench.execution.forking import fork_workers

LINE = (
    "data.n_samples=40 data.n_features=12 data.sigma=6 data.imbalanced=false data.reference=null "
    "selectors=[anova,random] replicates=3 complexity=[] workers=2 report=false output=out"
)
WITHOUT_NEW_WORKERS = """
from simbench.cli.main import main
from simbench.execution import worker

start = worker._start
worker._start = lambda words, *rest: 1 / 0 if "-m" in words else start(words, *rest)
raise SystemExit(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only there are workers forked.")
def test_the_commands_workers_are_copies_of_it_and_give_the_same_results(results, tmp_path):
    with (tmp_path / "log").open("w") as log:
        command = [sys.executable, "-c", WITHOUT_NEW_WORKERS, *LINE.split()]
        done = subprocess.run(command, cwd=tmp_path, stdout=log, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    assert (tmp_path / "log").read_text().count("6 tasks") == 1
    found, expected = simbench.load_results(tmp_path / "out").runs, results(LINE).runs
    assert found.drop(columns="seconds").equals(expected.drop(columns="seconds"))


def test_a_users_own_process_is_never_forked():
    assert fork_workers(2) == []

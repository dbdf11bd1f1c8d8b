"""End a worker together with every process that a plug-in started within it.

Run as a script, this is the worker's guard, which does so when the command is gone, even by
kill -9. A thread of the worker could not, as long as a plug-in holds the GIL.
It imports nothing of ours, so that it starts at once.
"""

import os
import signal
import sys
from contextlib import suppress

import psutil


def kill_tree(leader: psutil.Process) -> None:
    """Kill a process, its descendants, and its process group, which still holds its orphans."""
    processes = []
    with suppress(psutil.Error):
        processes = leader.children(recursive=True)
    if leader.pid != os.getpid():  # A process that kills its own tree goes last, with its group.
        processes.append(leader)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader.pid, signal.SIGKILL)


if __name__ == "__main__":
    with suppress(psutil.Error):
        worker = psutil.Process(int(sys.argv[1]))
        sys.stdin.buffer.read()  # Nothing is written to it. It closes when the command ends.
        kill_tree(worker)

"""Runs a command with its output to a file, and prints its exit status, time and memory.

Linux charges a process with its parent's memory at the fork, so the parent must be this small one.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

output, *command = sys.argv[1:]
with Path(output).open("wb") as stdout:
    started = time.monotonic()
    status = subprocess.call(command, stdout=stdout)
    seconds = time.monotonic() - started
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
usage = {"seconds": seconds, "cpu_seconds": used.ru_utime + used.ru_stime, "megabytes": peak_bytes / 1e6}
print(json.dumps({"status": status, **usage}))

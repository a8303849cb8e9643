"""The resident memory of the Watch screen over ten minutes of training at full speed."""

import re
import tempfile
from pathlib import Path

from benchmarks.common import print_header, print_row
from benchmarks.key_latency import start_watch


def run_benchmarks(_):
    print_header("minute", "resident MB")
    with (
        tempfile.TemporaryDirectory() as directory,
        start_watch("snake", XDG_DATA_HOME=directory) as terminal,
    ):
        for minute in range(1, 11):
            terminal.send_text(str(minute % 7 + 1))
            terminal.read_for_duration(60)
            status = Path(f"/proc/{terminal.process.pid}/status").read_text()
            print_row(minute, int(re.search(r"VmRSS:\s+(\d+)", status).group(1)) // 1000)

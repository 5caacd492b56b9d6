"""Auditing a Paddle or xplace script, which runs in a child process."""

import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from xplace.auditing import probe
from xplace.auditing.trace import END, Trace
from xplace.auditing.usage import Usage

_CHUNK = 1 << 20


def run_script(
    script: Path, arguments: Sequence[str] = (), python: str | None = None, keep_stdout: bool = True
) -> Usage:
    """The calls of one run. Without `keep_stdout`, what the script prints goes to standard error."""
    if not script.is_file():
        raise ValueError(f"There is no script {script}.")
    # The script must find this xplace even when it is run from a checkout, and is not installed.
    fallback = "" if python else str(Path(__file__).parents[2])
    command = [python or sys.executable, probe.__file__, fallback, str(script), *arguments]
    trace = Trace(str(script), sys.stderr.buffer)
    reading, writing = os.pipe()
    with io.FileIO(reading) as log, io.FileIO(writing, "w") as log_end:
        child = subprocess.Popen(command, stdout=None if keep_stdout else log_end, stderr=log_end)

        def mark_the_end() -> None:
            child.wait()
            log_end.write(END)  # a process that the script left behind may keep the pipe open for ever

        # Ctrl-C reaches the script too. However it is stopped, what it has run so far is reported.
        handlers = {
            signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None),
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: child.terminate()),
        }
        threading.Thread(target=mark_the_end, daemon=True).start()
        try:
            while not trace.ended:
                trace.feed(log.read(_CHUNK))
        finally:
            child.kill()  # it has ended already, unless reading failed
            for number, handler in handlers.items():
                signal.signal(number, handler)
    return trace.finish(child.wait())

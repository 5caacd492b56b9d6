"""Reading a script's standard error: the probe's messages, Paddle's log, and the script's own text."""

import json
import re
from functools import lru_cache
from typing import IO, Any

from xplace.auditing import live
from xplace.auditing.models.pir import NO_KERNEL
from xplace.auditing.models.rules import api_kernel
from xplace.auditing.probe import LOG_MODULES, MARK, NO_LINE
from xplace.auditing.usage import Call, Usage, nearest_table, saved_call

END = MARK + b'["end"]\n'
_MODULES = "|".join(LOG_MODULES).replace("*", r"\w*")
_LOG = rf"I\d{{4,8}} [\d:.]{{15}} +(\d+) (?:{_MODULES})\.(?:cc|h):\d+\] ".encode()
_OURS = re.compile(MARK + b"|" + _LOG)
_KEY = re.compile(rb"(\w+) (?:API|api (sparse|strings)|API dist branch:) kernel key: \[.*, (\S+)\]")
_CHOSEN = re.compile(rb"(\w+) (?:API )?kernel: ")
_LOWERED = re.compile(rb"\[(\w+)\] selected kernel.*, (\S+)\)")
_OPENS, _CLOSES = b'{"input":[', b"]}"  # around the lines that list a kernel's arguments
_ONLY_ON_A_CPU = {"full_int_array", "fetch_array", "onednn_to_paddle_layout"}
_PADDLE_BLIND_SPOTS = [
    "Only the kernels that ran were seen: not branches that were skipped, nor code that runs only on an XPU.",
    "auto_cast does nothing on a CPU build, so a mixed-precision script shows as float32; --as-dtype gives "
    "an estimate.",
    "A script stops at the first float16 or bfloat16 kernel that the CPU lacks; audit the exported model.",
    "Paddle does not log gradient accumulation, copies, custom ops, or kernels called inside kernels. "
    "Spawned processes and DataLoader workers are not followed. A sparse op is judged as its COO kernel.",
]
_COMPILED = {
    "2": "Paddle 2 does not log the kernels of to_static code or loaded programs; audit the exported model.",
    "3": "The ops of to_static code and loaded programs count once, at the line that first runs them.",
}
_INSTALL = {"paddle": "pip install paddlepaddle (xplace's extra `paddle`)", "xplace": "install xplace there"}


class Trace:
    """Turns the stream into a `Usage`, and passes on whatever is the script's own."""

    def __init__(self, script: str, own_text: IO[bytes]) -> None:
        self.usage = Usage(script, "script", [])
        self.own_text = own_text
        self.ended = False
        self._tail = b""
        self._in_arguments = False
        self._places: dict[int, str | None] = {}  # by thread
        self._asked: dict[int, tuple[Call, str]] = {}  # by thread: a key whose kernel is not logged yet
        self._missing = self._refused = ""

    def feed(self, data: bytes) -> None:
        *lines, self._tail = (self._tail + data).split(b"\n")
        for line in lines:
            self._line(line)
        # A progress bar or a prompt has no line end, and must not wait for one. Each of our messages
        # comes in one write, so the start of one is not mistaken for it.
        if not self._in_arguments and not _OURS.search(self._tail):
            self.own_text.write(self._tail)
            self._tail = b""
        self.own_text.flush()

    def finish(self, returncode: int) -> Usage:
        usage = self.usage
        if self._missing and returncode and not usage.calls:
            self._refused = f"it imports {self._missing}, which is not installed: {_INSTALL[self._missing]}"
        if self._refused:
            raise ValueError(f"Cannot audit {usage.target}: {self._refused}.")
        for thread in list(self._asked):
            self._settle(thread)
        usage.exit_status = returncode if returncode >= 0 else 128 - returncode  # a signal, as shells give it
        if returncode:
            usage.notes.append(
                f"The script ended with status {usage.exit_status}, so it may not all have run."
            )
        return usage

    def _line(self, line: bytes) -> None:
        start = _OURS.search(line)
        if start is None:
            if self._in_arguments:
                self._in_arguments = not line.startswith(_CLOSES)
            else:
                self.own_text.write(line + b"\n")
            return
        self.own_text.write(line[: start.start()])
        text = line[start.end() :].rstrip()
        if start[1]:
            self._in_arguments = text.endswith(_OPENS)
            self._log(int(start[1]), text)
        else:
            self._message(_decoded(text))

    def _log(self, thread: int, text: bytes) -> None:
        place = self._places.get(thread, NO_LINE)
        if place is None:
            return
        if key := _KEY.match(text):
            self._settle(thread)
            api, family, dtype = (part.decode() for part in key.groups(b""))
            self._asked[thread] = Call(api_kernel(f"{family}_{api}" if family else api), dtype), place
        elif chosen := _CHOSEN.match(text):
            self._settle(thread, chosen[1].decode())
        elif lowered := _LOWERED.match(text):
            kernel, dtype = (part.decode() for part in lowered.groups())
            if kernel not in NO_KERNEL and kernel not in _ONLY_ON_A_CPU:
                self.usage.add(saved_call(kernel, dtype), place)

    def _settle(self, thread: int, kernel: str = "") -> None:
        """Paddle names the kernel only if the CPU has it. Otherwise the op's definition does."""
        if thread in self._asked:
            call, place = self._asked.pop(thread)
            self.usage.add(call._replace(kernel=kernel or call.kernel), place)

    def _message(self, message: list[Any]) -> None:
        usage = self.usage
        match message:
            case ["at", thread, place]:
                self._places[thread] = place
            case ["call", place, *fields]:
                usage.add(Call(*fields), place)
            case ["xplace"]:
                self._imported("xplace", [*live.BLIND_SPOTS, "Spawned processes are not followed."])
            case ["paddle", version]:
                self._imported("Paddle", [*_PADDLE_BLIND_SPOTS, _COMPILED["2" if version[0] == "2" else "3"]])
                major, minor = map(int, version.split(".")[:2])
                if major:  # a development build is 0.0.0
                    usage.version, usage.table = (
                        f"the Paddle that ran ({version})",
                        nearest_table(major, minor),
                    )
            case ["note", note] if note not in usage.notes:
                usage.notes.append(note)
            case ["missing", name]:
                self._missing = name
            case ["refused", reason]:
                self._refused = reason
            case ["end"]:
                self.ended = True

    def _imported(self, library: str, blind_spots: list[str]) -> None:
        self.usage.kind = f"{library} script" if self.usage.kind == "script" else "Paddle and xplace script"
        self.usage.blind_spots += blind_spots


@lru_cache(maxsize=4096)
def _decoded(text: bytes) -> list[Any]:
    message: list[Any] = json.loads(text)
    return message

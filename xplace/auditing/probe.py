"""Runs a script as Python would, and writes what it does to standard error, for `scripts.py` to read.

    python probe.py FALLBACK_FOLDER SCRIPT [ARGUMENT...]

It needs only the standard library, and leaves importing Paddle and xplace to the script: so the settings
that a script makes first still count, and the interpreter may be one without xplace.
"""

from __future__ import annotations

import atexit
import importlib.util
import json
import os
import runpy
import sys
import sysconfig
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache, wraps
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

MARK = b"\x1explace "  # starts each message; the rest of its line is a JSON list
NO_LINE = "no line of the script"
# The source files in which Paddle logs its choice of a kernel: eager mode's `api.cc` and its siblings, and
# `pd_op_to_kernel_pass.cc`. Keep them short: Paddle 3 frees `GLOG_vmodule` twice if it is over 15 characters.
LOG_MODULES = ("*api*", "*o_k*")
_VMODULE = "GLOG_vmodule"
_PROBE = __file__  # Python deletes `__file__` before it runs a script's exit handlers


def user_place(frame: FrameType | None) -> str:
    """The file and line of the innermost frame that is not a library's."""
    while frame is not None and not _is_users(frame):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else NO_LINE


def _is_users(frame: FrameType) -> bool:
    return _is_user_code(frame.f_code.co_filename, str(frame.f_globals.get("__name__")))


@lru_cache(maxsize=4096)
def _is_user_code(filename: str, module: str) -> bool:
    if filename == _PROBE or module.partition(".")[0] in ("xplace", "paddle"):
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(filename).parts)
    standard = filename.startswith(("<frozen ", sysconfig.get_path("stdlib") + os.sep))
    return module == "__main__" or not (installed or standard)


class _Probe:
    def __init__(self) -> None:
        self.channel = os.dup(2)  # the script may point descriptor 2 elsewhere
        self.waiting = {"paddle": self._load_paddle, "xplace": self._load_xplace}
        self.finding = False
        self.places: dict[int, str | None] = {}
        self.watching = ExitStack()
        atexit.register(self.watching.close)  # after the script's threads and its own exit handlers

    def send(self, *message: object) -> None:
        os.write(self.channel, _encoded(message))

    def refuse(self, reason: str) -> None:
        self.send("refused", reason)
        os._exit(2)  # an exception could be caught by the script

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """As an import hook: let the other finders find Paddle or xplace, and take over its loading."""
        if name not in self.waiting or self.finding:
            return None
        self.finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.finding = False
        if spec is None or spec.origin is None:
            self.send("missing", name)
        else:
            loader: Any = spec.loader
            load = loader.exec_module
            loader.exec_module = lambda module: self.waiting.pop(name)(module, load)
        return spec

    def _load_xplace(self, xplace: ModuleType, load: Callable[[ModuleType], None]) -> None:
        load(xplace)
        from xplace.auditing.live import recording

        self.send("xplace")
        self.watching.enter_context(recording(lambda call, place: self.send("call", place, *call), True))

    def _load_paddle(self, paddle: Any, load: Callable[[ModuleType], None]) -> None:
        facts = runpy.run_path(str(Path(paddle.__file__).parent / "version" / "__init__.py"))
        version = facts["full_version"]
        os.environ.update(GLOG_minloglevel="0", GLOG_logtostderr="1", GLOG_log_prefix="1")
        if version.startswith(("2.", "3.0.", "3.1.", "3.2.")):  # these have no `set_vlog_level`
            os.environ[_VMODULE] = ",".join(f"{module}=6" for module in LOG_MODULES)
            load(paddle)
            del os.environ[_VMODULE]
        else:
            load(paddle)
            if not hasattr(paddle.base.core, "set_vlog_level"):
                self.refuse(f"Paddle {version} cannot log its kernels. Use a release, 2.6 or later")
            paddle.base.core.set_vlog_level(dict.fromkeys(LOG_MODULES, 6))  # before any kernel has run
        self.send("paddle", version)
        paddle.set_device = paddle.device.set_device = self._on_the_cpu(paddle.device.set_device)
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            frame.f_trace = self._on_line if _is_users(frame) else None
            frame = frame.f_back
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        self.watching.callback(sys.settrace, None)

    def _on_the_cpu(self, set_device: Callable[[Any], Any]) -> Callable[[Any], Any]:
        @wraps(set_device)
        def replaced(device: Any) -> Any:
            if str(device).lower().startswith(("xpu", "gpu", "cuda")):
                self.send("note", f"The script asked for the device {device!r}, and was given the CPU.")
                device = "cpu"
            return set_device(device)

        return replaced

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_name == "_worker_loop" and not _is_users(frame):
            self._now_at(None)  # a DataLoader's worker process computes on the CPU on any machine
            sys.settrace(None)
        return self._on_line if _is_users(frame) else None

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        self._now_at(user_place(frame.f_back if event == "return" else frame))
        return self._on_line

    def _now_at(self, place: str | None) -> None:
        thread = threading.get_native_id()  # the number that Paddle's log gives too
        if self.places.get(thread, NO_LINE) != place:
            self.places[thread] = place
            self.send("at", thread, place)


@lru_cache(maxsize=4096)
def _encoded(message: tuple[object, ...]) -> bytes:
    return MARK + json.dumps(message).encode() + b"\n"


def _main() -> None:
    probe = _Probe()
    fallback, *sys.argv = sys.argv[1:]
    script = Path(sys.argv[0])
    here = str(Path(__file__).resolve().parent)
    sys.path[:] = [str(script.resolve().parent) if entry == here else entry for entry in sys.path]
    sys.path += [fallback] * bool(fallback)
    try:
        code = compile(script.read_bytes(), script.absolute(), "exec", dont_inherit=True)
    except (SyntaxError, ValueError, OSError) as error:
        return probe.refuse(f"it cannot be read as Python: {error}")
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = code.co_filename
    sys.meta_path.insert(0, probe)
    try:
        exec(code, vars(main))
    except (Exception, KeyboardInterrupt) as error:
        traceback = error.__traceback__ and error.__traceback__.tb_next  # without this function's frame
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)


if __name__ == "__main__":
    _main()

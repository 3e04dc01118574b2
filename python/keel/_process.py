"""Runs a job in a process of its own, and shows its progress on sys.stdout."""

import codecs
import contextlib
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import tty
from collections.abc import Sequence
from pathlib import Path

from keel._errors import InputError, RunError
from keel._host import PARENT_VARIABLE

KEPT_CHARACTERS = 1 << 16


def run(module: str, arguments: Sequence[str], captures: bool) -> str:
    """Runs `python -m module`. If it `captures` standard output, it returns that."""
    reader, writer = _open_display()
    # The job must find the modules that a loss imports. Its own session keeps a Ctrl-C in the
    # terminal from reaching it twice.
    variables = {PARENT_VARIABLE: json.dumps([str(Path(each).absolute()) for each in sys.path])}
    with os.fdopen(reader, "rb", buffering=0) as display, tempfile.TemporaryFile() as output:
        try:
            job = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                stdin=subprocess.PIPE,
                stdout=output if captures else writer,
                stderr=writer,
                env=os.environ | variables,
                start_new_session=True,
            )
        finally:
            os.close(writer)
        with job:
            _raise_for(job, shown=_relay(display.fileno(), job))
        output.seek(0)
        return output.read().decode()


def _open_display() -> tuple[int, int]:
    """Returns both ends of a pipe, or of a terminal where a progress bar can be shown."""
    if not sys.stdout.isatty() and "ipykernel" not in sys.modules:
        return os.pipe()
    reader, writer = pty.openpty()
    tty.setraw(writer)
    columns, lines = shutil.get_terminal_size((120, 24))
    termios.tcsetwinsize(writer, (lines, columns))
    return reader, writer


def _relay(display: int, job: subprocess.Popen[bytes]) -> str:
    """Shows the job's output until it ends, and returns the last of it.

    An interrupt is passed on, so that the job saves a checkpoint, and is raised at its end.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    shown, was_interrupted, has_ended = "", False, False
    while not has_ended:
        try:
            chunk = b""
            with contextlib.suppress(OSError):  # This is how a terminal reports its end.
                chunk = os.read(display, 1 << 16)
            text = decoder.decode(chunk)
            shown = (shown + text)[-KEPT_CHARACTERS:]
            print(text, end="", flush=True)
            has_ended = not chunk and job.wait() is not None
        except KeyboardInterrupt:
            was_interrupted = True
            job.send_signal(signal.SIGINT)
    if was_interrupted:
        raise KeyboardInterrupt
    return shown


def _raise_for(job: subprocess.Popen[bytes], shown: str) -> None:
    if job.returncode == 0:
        return
    last_line = shown.rstrip("\n").rpartition("\n")[2]
    message = last_line.partition("keel: ")[2] or f"the job ended with status {job.returncode}"
    raise (InputError if job.returncode == 2 else RunError)(message)

"""Runs the built programs as a user does."""

import json
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

# Only a hang should reach it, even on a busy machine.
PATIENCE_SECONDS = 900


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @cached_property
    def json(self):
        return json.loads(self.stdout)

    def findings(self, code):
        return [finding for finding in self.json["findings"] if finding["code"] == code]

    def finding(self, code):
        """The only finding with this code."""
        found = self.findings(code)
        assert len(found) == 1, self.stderr
        return found[0]


@dataclass
class Program:
    path: Path

    def __call__(self, *words, status=0, timeout=PATIENCE_SECONDS, **options):
        """Runs to the end and asserts the exit status, unless that is None. Options go to subprocess."""
        done = subprocess.run(
            self._command(words), capture_output=True, errors="replace", timeout=timeout, **options
        )
        assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stderr}\n{done.stdout}"
        return Result(done.returncode, done.stdout, done.stderr)

    @contextmanager
    def start(self, *words, **options):
        """A running process, which is killed when the block ends."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"} | options
        with subprocess.Popen(self._command(words), **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def _command(self, words):
        return [self.path, *map(str, words)]


def finish(process):
    stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    return Result(process.returncode, stdout, stderr)


def await_line(process, text):
    """Reads a process's messages up to the line with this text."""
    lines = []
    while not lines or text not in lines[-1]:
        lines.append(process.stderr.readline())
        assert lines[-1], f"it ended without saying {text!r}:\n{''.join(lines)}"


def await_condition(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.0005)

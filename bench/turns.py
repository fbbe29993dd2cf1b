"""Lets jobs take short turns on the machine, so that a change in its speed falls on all of them alike.

With n jobs, any span of many turns lasts n times as long as it would alone.
"""

import contextlib
import contextvars
import itertools
import os
import signal
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Long enough to refill the caches many times over, and short beside a step.
TURN_SECONDS = 0.025


class Player:
    """The process groups of one job, and the signal that they were last sent."""

    def __init__(self) -> None:
        self.groups: set[int] = set()
        self.state = signal.SIGSTOP
        self.lock = threading.Lock()

    def send(self, state: signal.Signals | None = None) -> None:
        with self.lock:
            self.state = state or self.state
            for group in self.groups:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, self.state)

    @contextlib.contextmanager
    def owning(self, group: int) -> Iterator[None]:
        with self.lock:
            self.groups.add(group)
        self.send()
        try:
            yield
        finally:
            with self.lock:
                self.groups.remove(group)


PLAYER: contextvars.ContextVar[Player | None] = contextvars.ContextVar("player", default=None)


def at_once(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """They share the caller's turn."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        started = [pool.submit(contextvars.copy_context().run, job) for job in jobs]
    return [one.result() for one in started]


def in_turns(jobs: Sequence[Callable[[], T]]) -> list[list[T]]:
    """Repeats each job until the slowest has been done once, and gives the results of each."""
    players = [Player() for _ in jobs]
    results: list[list[T]] = [[] for _ in jobs]

    def repeat(job: Callable[[], T], player: Player, done: list[T]) -> None:
        PLAYER.set(player)
        while player.state != signal.SIGKILL:
            done.append(job())

    with ThreadPoolExecutor(len(jobs)) as pool:
        started = [pool.submit(repeat, *each) for each in zip(jobs, players, results, strict=True)]
        try:
            deadline, failed = time.monotonic(), None
            for player in itertools.cycle(players):
                # A job ends only by failing.
                if all(results) or (failed := next((one for one in started if one.done()), None)):
                    break
                player.send(signal.SIGCONT)
                deadline += TURN_SECONDS
                time.sleep(max(deadline - time.monotonic(), 0))
                player.send(signal.SIGSTOP)
        finally:
            for player in players:
                player.send(signal.SIGKILL)
    if failed:
        failed.result()
    return results


def speed_alone(speeds: Iterable[float], jobs: int) -> float:
    """The speed with the machine to itself, of a job whose repeats had these in turns among `jobs`."""
    return jobs * statistics.harmonic_mean(list(speeds))

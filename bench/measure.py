"""Timing calls side by side, and printing the ratios."""

import statistics
import time
from collections import defaultdict
from contextlib import contextmanager

import psutil


class Timings(defaultdict):
    """Milliseconds, by name."""

    def __init__(self):
        super().__init__(list)

    @contextmanager
    def of(self, name):
        started = time.perf_counter()
        yield
        self[name].append((time.perf_counter() - started) * 1000)

    def median(self, name):
        return statistics.median(self[name])

    def slow(self, name):
        return statistics.quantiles(self[name], n=20, method="inclusive")[-1]

    def summary(self, name):
        return f"{self.median(name):.1f} ms (p95 {self.slow(name):.1f})"

    def faster(self, name, peer, target):
        ratio = self.median(peer) / self.median(name)
        row(name, self.summary(name), self.summary(peer), f"{ratio:.1f}x faster", f"{target}x", ratio >= target)

    def within(self, name, base, target):
        ratio = self.median(name) / self.median(base)
        row(name, self.summary(name), self.summary(base), f"{ratio:.2f}x", f"<= {target}x", ratio <= target)


def heading(peer="against"):
    print(f"{'':34}{'Oriel':24}{peer:26}{'ratio':15}target")


def row(name, ours, theirs="", ratio="", target="", met=True):
    print(f"{name:34}{ours:24}{theirs:26}{ratio:15}{target}{'' if met else '  MISSED'}", flush=True)


def share(name, ours, theirs, unit, target):
    ratio = ours / theirs
    row(name, f"{ours:.2f} {unit}", f"{theirs:.2f} {unit}", f"{ratio:.2f}", f"<= {target:.3g}", ratio <= target)


def cpu_percents(pids, seconds):
    """Each process's share of one core over the same stretch."""
    processes = [psutil.Process(pid) for pid in pids]
    for process in processes:
        process.cpu_percent()
    time.sleep(seconds)
    return [process.cpu_percent() for process in processes]


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 1e6


def memory_row(name, pid):
    held = megabytes(pid)
    row(name, f"{held:.0f} MB", target="<= 250 MB", met=held <= 250)


def server_pid(home, *words):
    """The `oriel serve` that this process started on that store, with any such words."""
    return next(
        child.pid for child in psutil.Process().children() if {"serve", str(home), *words} <= {*child.cmdline()}
    )

"""Killing a process that records and answers, and cutting its power, over and over in one store.

A power cut is simulated from what the process really synced: `synced.c` copies each file aside when it is synced,
and afterwards every block written since is kept, dropped or garbled at random.
"""

import hashlib
import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from oriel import Eyes
from oriel.ingest.rebuild import check_store
from tests.support.helpers import number_in
from tests.support.rigs import PATIENCE_S, killed_if_stuck, need, running

BLOCK = 4096
STEP_SECONDS = 0.1
PROMISED_LOSS = {"kill": 1, "power cut": 5}


class Crashes:
    def __init__(self, folder, seed):
        self.home, self._synced, self._library = folder / "store", folder / "synced", folder / "synced.so"
        self._rng = random.Random(seed)
        self.looks, self.last_session, self.worst_loss = {}, 0, dict.fromkeys(PROMISED_LOSS, 0.0)
        source = Path(__file__).with_name("synced.c")
        subprocess.run([need("cc"), "-shared", "-fPIC", "-o", self._library, source], check=True, timeout=PATIENCE_S)

    def crash(self, how):
        events = self._run_and_kill()
        if how == "power cut":
            for path in [path for path in self.home.rglob("*") if path.is_file()]:
                self._lose_unsynced_writes(path)
        with Eyes(self.home) as eyes:
            self._check_looks(eyes, [event for event in events if "look_id" in event])
            if frames := [event for event in events if "frame" in event]:
                self._check_frames(eyes, frames, how)

    def check_everything(self):
        repairs = []
        assert check_store(self.home, repairs.append) == repairs == []
        with Eyes(self.home) as eyes:
            for look in self.looks.values():
                self._check_look(eyes, look)

    def _run_and_kill(self):
        shutil.rmtree(self._synced, ignore_errors=True)
        self._synced.mkdir()
        for path in self.home.glob("*.db*"):
            shutil.copy(path, self._copy_of(path))
        self._settled = set(self.home.rglob("*.nut"))
        env = {"LD_PRELOAD": str(self._library), "SYNCED_FOLDER": str(self._synced)}
        victim = ("-m", "tests.support.crashes.victim", self.home, self._rng.random())
        with running(
            sys.executable, *victim, env=env, stdout=subprocess.PIPE, cwd=Path(__file__).parents[3]
        ) as process:
            # From before the store is opened to well into the recording.
            count = self._rng.choice([1, self._rng.randrange(2, 400)])
            with killed_if_stuck(process):
                lines = [process.stdout.readline() for _ in range(count)]
            time.sleep(self._rng.uniform(0, 0.05))
            assert process.poll() is None
            process.kill()
            lines += process.stdout.readlines()
        return [json.loads(line) for line in lines if line.endswith(b"\n")]

    def _copy_of(self, path):
        return self._synced / str(path.resolve()).replace("/", "%")

    def _lose_unsynced_writes(self, path):
        if path in self._settled:
            return
        written = path.read_bytes()
        synced = self._copy_of(path).read_bytes() if self._copy_of(path).exists() else b""
        result = bytearray(synced.ljust(len(written), b"\0")[: len(written)])
        for start in range(0, len(written), BLOCK):
            new, old = written[start : start + BLOCK], synced[start : start + BLOCK]
            fate = self._rng.choice(["kept", "dropped", "garbled"]) if new != old else "kept"
            if fate == "garbled":  # Bytes that were not written to stay as they were, as SQLite also assumes.
                noise = self._rng.randbytes(len(new))
                new = bytes(byte if old[at : at + 1] == bytes([byte]) else noise[at] for at, byte in enumerate(new))
            if fate != "dropped":
                result[start : start + BLOCK] = new
        path.write_bytes(result[: self._rng.randint(min(len(synced), len(written)), len(written))])

    def _check_looks(self, eyes, looks):
        for look in looks:
            assert look["look_id"] > max(self.looks, default=0)
            self.looks[look["look_id"]] = look
            self._check_look(eyes, look)

    def _check_look(self, eyes, look):
        audited = eyes.audit(look["look_id"])
        assert (audited.text, hashlib.sha256(audited.jpeg).hexdigest()) == (look["text"], look["sha256"])

    def _check_frames(self, eyes, frames, how):
        session, last_seconds = frames[0]["session"], frames[-1]["frame"] * STEP_SECONDS
        assert session > self.last_session
        self.last_session = session
        kept = next((entry["seconds"] for entry in eyes.sessions().meta["sessions"] if entry["id"] == session), None)
        self.worst_loss[how] = max(self.worst_loss[how], last_seconds - (kept or 0))
        assert self.worst_loss[how] <= PROMISED_LOSS[how]
        if kept is not None:
            newest = int(kept / STEP_SECONDS + 1e-6)
            for number in {0, newest, *(self._rng.randint(0, newest) for _ in range(6))}:
                answer = eyes.frame(session=session, at=round(number * STEP_SECONDS, 3))
                # A segment ends as the next frame begins, and that frame may be the first that was lost.
                shown = round(answer.meta["at"] / STEP_SECONDS)
                assert number_in(answer) == shown in (number, number - (number == newest))
            assert eyes.replay(session=session).jpeg

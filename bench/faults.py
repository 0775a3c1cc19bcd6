"""200 kills at random moments, half of them followed by a simulated power cut, all in one store."""

import tempfile
from pathlib import Path

from bench import measure
from tests.support.crashes import PROMISED_LOSS, Crashes

CRASHES = 200


def run():
    with tempfile.TemporaryDirectory() as folder:
        crashes = Crashes(Path(folder), seed=2)
        for _ in range(CRASHES // 2):
            for how in PROMISED_LOSS:
                crashes.crash(how)
        crashes.check_everything()
    measure.row("looks that audit byte for byte", f"all {len(crashes.looks)}")
    for how, seconds in crashes.worst_loss.items():
        measure.row(f"most lost to a {how}", f"{seconds:.1f} s", target=f"<= {PROMISED_LOSS[how]} s")

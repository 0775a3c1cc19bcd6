"""Run the benchmarks: all of them, or those named, as in `make bench ONLY="live imports"`."""

import os
import platform
import sys
from importlib import import_module

# `soak` takes an hour, and runs only when it is named.
BENCHMARKS = (
    "recorder live motion scale spans wide imports long_files planted stories "
    "messages glitches reading search letters credentials world people turns until accuracy faults"
)

print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in sys.argv[1:] or BENCHMARKS.split():
    print(f"\n== {name}", flush=True)
    import_module(f"bench.{name}").run()

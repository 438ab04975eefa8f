"""What the warm process has loaded before it forks: the whole product, less its commands.

A command's own module looks at its terminal as it loads, so each fork loads that for itself.
"""

import gc
import os
from contextlib import suppress
from importlib import import_module

from tests.harness import ROOT

PID = os.getpid()
"""The process that did the loading. In a fork, it is another one."""

_LIBRARIES = ["pytest", "rich.progress", "rich.table", "scipy.special", "typer", "watchfiles"]
# Each needs an extra that is slow to load, and that few tests use.
_LEFT_OUT = ["stream.workers.cluster"]


def _product_modules():
    for package in ("strategies", "stream", "sims"):
        for path in sorted((ROOT / package).rglob("*.py")):
            parts = path.relative_to(ROOT).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if "cli" not in parts and name not in _LEFT_OUT:
                yield name


gc.disable()
for _name in [*_LIBRARIES, *_product_modules()]:
    with suppress(ImportError):  # an extra is not installed
        import_module(_name)

# Or each fork's first collection would visit, and so copy, every page of what was loaded.
gc.freeze()
gc.enable()

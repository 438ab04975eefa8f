"""A pair whose grade is known, to catch kernels that a new numba or processor gets wrong."""

import numpy as np

from stream.audio.peaq.grading import Reference
from stream.model.audio import CriterionError

_KNOWN_ODG = -0.638
_TOLERANCE = 0.01


def check_known_grade() -> None:
    """Grade a pulsing buzz against a copy with a short word length."""
    t = np.arange(32_768)
    buzz = (t * 37 % 4001 - 2000 + t * t % 251 - 125) * (2 + np.sin(t / 900))
    original, coarse = (
        (np.rint(buzz / step) * step / 32768).astype(np.float32)[None] for step in (1, 200)
    )
    odg = Reference(original).grade(coarse).odg
    if not abs(odg - _KNOWN_ODG) <= _TOLERANCE:
        raise CriterionError(
            f"PEAQ is broken on this machine: it grades a known pair {odg:.3f}, not {_KNOWN_ODG}; "
            "delete numba's cache, or install another version of numba"
        )

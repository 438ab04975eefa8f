"""PEAQ, the basic version of ITU-R BS.1387: how far a signal sounds from its reference.

In reading order: `bands` holds the model's tables, `ear` hears one signal, `compare` sets two
side by side frame by frame, `averages` reduces the frames to eleven model output variables
(MOVs), and `network` turns those into the grade. `grading` drives them; `lanes`, `maths` and
`compiler` make them fast.

Importing this package loads numba, and compiles the kernels unless they are cached. It then
runs `selftest`, and raises `CriterionError` rather than give wrong grades.
"""

from stream.audio.peaq.grading import Reference, grade_blocks
from stream.audio.peaq.network import Grade
from stream.audio.peaq.selftest import check_known_grade

__all__ = ["Grade", "Reference", "grade_blocks"]

check_known_grade()

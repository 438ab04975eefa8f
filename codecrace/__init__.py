"""The public names of `strategies`, under the project's own name.

>>> import codecrace
>>> codecrace.Problem.parse(["opus:64k", "opus:96k"], "peaq + size").inputs
('peaq', 'size')
"""

from strategies import *  # noqa: F403
from strategies import __all__ as __all__

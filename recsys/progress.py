"""How long work reports where it stands."""

import sys
from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the name of a step and the share of it that is done, from 0 to 1."""


def silent(step: str, done: float) -> None:
    """Report nothing."""


def in_notebooks(step: str, done: float) -> None:
    """One line that is written over, where this runs in Jupyter's kernel; elsewhere nothing."""
    if "ipykernel.zmqshell" in sys.modules:
        print(f"\r{f'{step}: {done:.0%}':<60}", end="", flush=True)

"""How a job tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # A stage's name, and the fraction of it that is done.


def quietly(stage: str, fraction: float) -> None:
    """The `Progress` of a caller who does not ask for any."""

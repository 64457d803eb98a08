"""How large a recording may be. Headers are enough to tell, so a refusal is immediate."""

from unbabble.errors import InputError

MAX_CHANNELS = 64  # In all the files together, silent ones included.
MAX_MICROPHONES = 32  # Channels that take part in the separation.
MIN_RATE, MAX_RATE = 8_000, 384_000  # Hz
MAX_HOURS = 24
LEAST_SECONDS = 1


def check_rate(rate: float, subject: str) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{subject} is {rate} Hz. Use a rate from {MIN_RATE} to {MAX_RATE} Hz.")


def check_length(seconds: float, name: str) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"{name}: {seconds / 3600:.1f} hours is over the limit of {MAX_HOURS}. Cut it into parts.")


def check_long_enough(seconds: float, name: str) -> None:
    if seconds < LEAST_SECONDS:
        raise InputError(f"{name}: {seconds:.3g} s is too short to learn from. Give at least {LEAST_SECONDS:g} s.")


def check_channels(count: int, name: str) -> None:
    if count > MAX_CHANNELS:
        raise InputError(f"{name}: {count} channels are over the limit of {MAX_CHANNELS}. Give fewer at a time.")


def check_microphones(count: int, name: str) -> None:
    if count > MAX_MICROPHONES:
        raise InputError(
            f"{name}: {count} channels carry sound, and the limit is {MAX_MICROPHONES}. "
            "Choose among them with the channels option."
        )

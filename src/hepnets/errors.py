"""The error for a user's mistake, and the wording shared by its messages."""

from collections.abc import Collection
from difflib import get_close_matches


class InputError(ValueError):
    """A bad file, row or argument. The command line prints its message as one line."""


class Unsuited(InputError):
    """Good data that this model cannot take, though another might."""

    def __init__(self, source: str, reason: str) -> None:
        super().__init__(source, reason)
        self.reason = reason  # without the file's folder, for a report that gets shared

    def __str__(self) -> str:
        return ": ".join(self.args)


class PeerFailed(OSError):
    """Another process of the job has ended with an error."""


class PeerLost(PeerFailed):
    """Another process of the job has died without a word."""


def unknown_name(what: str, name: str, known: Collection[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one if any is near."""
    by_lower_case = {option.lower(): option for option in known}
    near = get_close_matches(str(name).lower(), by_lower_case, n=1)
    if near:
        return InputError(f"unknown {what} {name!r}; did you mean {by_lower_case[near[0]]!r}?")
    return InputError(f"unknown {what} {name!r}; expected one of: {', '.join(known) or '(none)'}")


def check_choice(setting: str, value: str, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise unknown_name(setting, value, list(map(str, choices)))

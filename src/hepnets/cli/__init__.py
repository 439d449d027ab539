"""The command line. Commands import the library when they run, so that `--help` is instant."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence

import typer

from hepnets.cli import common, jets, muons
from hepnets.errors import InputError, PeerLost
from hepnets.runtime.backend import check_backend, own_process

app = common.app
app.add_typer(jets.app, name="jets")
app.add_typer(muons.app, name="muons")
_APPS = {"hepnets": app, "hepnets jets": jets.app, "hepnets muons": muons.app}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. A user's mistake ends in one line on standard error."""
    words = sys.argv[1:] if arguments is None else arguments
    own_process()
    # A batch system ends jobs with SIGTERM; as an exception, it lets them tidy up.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        _refuse_misplaced_command(words)
        _refuse_unquoted_tests(words)
        if "--help" not in words:
            check_backend()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            sys.exit(app(words, prog_name="hepnets", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
        _say(message if message.startswith("Usage:") else f"error: {message}")
        sys.exit(2)
    except PeerLost as error:
        _say(f"error: {error}")
        os._exit(1)  # at a normal exit JAX would wait for the dead process, and then abort
    except (InputError, OSError) as error:
        _say(f"error: {' '.join(str(error).splitlines())}")
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _refuse_unquoted_tests(words: Sequence[str]) -> None:
    """The shell makes `--test a b` of `--test *`, and b would be trained on."""
    for option, first, second in zip(words, words[1:], words[2:], strict=False):
        if option == "--test" and not second.startswith("-"):
            raise typer.TyperException(
                f"--test {first} is followed by {second}: quote a pattern or repeat --test, "
                "and give the training files first"
            )


def _refuse_misplaced_command(words: Sequence[str]) -> None:
    """Some commands follow `jets` or `muons`, and others stand alone."""
    typed = ["hepnets", *words]
    end = 2 if " ".join(typed[:2]) in _APPS else 1
    prefix, name = " ".join(typed[:end]), "".join(typed[end : end + 1])
    homes = [home for home, group in _APPS.items() if name in _command_names(group)]
    if homes and prefix not in homes:
        meant = " or ".join(f"`{home} {name}`" for home in homes)
        raise typer.TyperException(f"there is no `{prefix} {name}`; did you mean {meant}?")


def _command_names(group: typer.Typer) -> list[str]:
    return [one.callback.__name__ for one in group.registered_commands if one.callback]


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)

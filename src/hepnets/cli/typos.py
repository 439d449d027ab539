"""Mistakes in typing a command, which the parser would accept or explain badly."""

from collections.abc import Mapping, Sequence

from typer import Typer, TyperException


def refuse_unquoted_tests(words: Sequence[str]) -> None:
    """The shell makes `--test a b` of `--test *`, and b would be trained on."""
    for option, first, second in zip(words, words[1:], words[2:], strict=False):
        if option == "--test" and not second.startswith("-"):
            raise TyperException(
                f"--test {first} is followed by {second}: quote a pattern or repeat --test, "
                "and give the training files first"
            )


def refuse_misplaced_command(words: Sequence[str], apps: Mapping[str, Typer]) -> None:
    """Some commands follow `jets` or `muons`, and others stand alone. `apps` has them by prefix."""
    typed = ["hepnets", *words]
    end = 2 if " ".join(typed[:2]) in apps else 1
    prefix, name = " ".join(typed[:end]), "".join(typed[end : end + 1])
    homes = [home for home, app in apps.items() if name in _command_names(app)]
    if homes and prefix not in homes:
        meant = " or ".join(f"`{home} {name}`" for home in homes)
        raise TyperException(f"there is no `{prefix} {name}`; did you mean {meant}?")


def _command_names(app: Typer) -> list[str]:
    return [command.callback.__name__ for command in app.registered_commands if command.callback]

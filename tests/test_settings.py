from typing import Literal

import numpy as np
import pytest

from hepnets import InputError
from hepnets.core.settings import Positive, Sizes, called, checked, defaults_of


def network(
    train,
    scale=2,
    *,
    sizes: Sizes = (8, 4),
    layers=0,
    augment=True,
    activation="relu",
    dropout=0.0,
    dropouts=(0.1, 0.1),
    norm: "Literal['batch', 'layer']" = "batch",
    last: str | None = "tanh",
    width: float = 1,
    anything=None,
    cuts={"pt": 1},  # noqa: B006
):
    """Only what follows the star is a setting."""
    return train, sizes, layers


def recipe(*, rate: Positive = 0.1):
    return rate


def settings(**given):
    return checked("net", [network, recipe, lambda train: None], given)


def test_settings_are_the_keyword_only_arguments():
    assert defaults_of([recipe, lambda train, scale=2, *, sizes=(8, 4): None]) == {
        "rate": 0.1,
        "sizes": [8, 4],
    }


def test_each_function_takes_its_own_part():
    chosen = settings(sizes=5, rate=1)
    assert called(network, chosen, "rows") == ("rows", [5], 0)
    assert (called(recipe, chosen), called(recipe, {})) == (1, 0.1)


@pytest.mark.parametrize(
    "given",
    [
        {"activation": "gelu", "dropout": 0.0, "layers": -1, "norm": "layer"},
        {"dropout": 1, "dropouts": [0, 0.5, 0.0], "width": 0.5, "last": None},
        {"anything": {"a": [1, None, "b"]}, "cuts": {}, "dropouts": []},
    ],
)
def test_plain_values_are_taken_as_they_are(given):
    assert given.items() <= settings(**given).items()


def test_numpy_values_become_plain():
    chosen = settings(sizes=np.array([3, 2]), rate=np.float32(0.5), augment=np.False_)
    assert repr([chosen[name] for name in ("sizes", "rate", "augment")]) == "[[3, 2], 0.5, False]"


def test_an_unknown_setting_or_choice_is_named():
    with pytest.raises(InputError, match="unknown setting of net 'size'; did you mean 'sizes'"):
        settings(size=3)
    with pytest.raises(InputError, match="unknown norm 'Layer'; did you mean 'layer'"):
        settings(norm="Layer")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sizes", []),
        ("sizes", [4, 0]),
        ("sizes", "wide"),
        ("layers", 1.5),
        ("layers", True),
        ("augment", 1),
        ("rate", 0),
        ("dropout", float("nan")),
        ("dropouts", [0.1, "none"]),
        ("activation", None),
        ("anything", print),
        ("cuts", 1),
    ],
)
def test_a_value_of_another_kind_is_refused(name, value):
    with pytest.raises(InputError, match=f"the setting {name} must be"):
        settings(**{name: value})

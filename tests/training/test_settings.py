import pytest

from hepnets import InputError
from hepnets.core.settings import checked, completed, defaults_of, taken_by


def network(train, scale=2, *, sizes=(8, 4), layers=0, augment=True):
    """Only what follows the star is a setting."""


def recipe(model, *, rate=0.1):
    pass


DEFAULTS = defaults_of(network, recipe, lambda train: None)


def test_settings_are_the_keyword_only_arguments():
    assert DEFAULTS == {"sizes": [8, 4], "layers": 0, "augment": True, "rate": 0.1}


def test_each_builder_takes_its_own_part():
    settings = checked("net", DEFAULTS, {"sizes": 5, "rate": 1})
    assert taken_by(network, settings) == {"sizes": [5], "layers": 0, "augment": True}
    assert taken_by(recipe, settings) == {"rate": 1}
    assert taken_by(recipe, {}) == {"rate": 0.1}


@pytest.mark.parametrize("complete", [completed, checked])
def test_an_unknown_setting_is_named(complete):
    with pytest.raises(InputError, match="unknown setting of net 'size'; did you mean 'sizes'"):
        complete("net", DEFAULTS, {"size": 3})


@pytest.mark.parametrize(
    ("name", "value"),
    [("sizes", []), ("sizes", [4, 0]), ("layers", 1.5), ("augment", 1), ("rate", float("nan"))],
)
def test_a_value_of_another_kind_is_refused(name, value):
    with pytest.raises(InputError, match=f"the setting {name} must be"):
        checked("net", DEFAULTS, {name: value})

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepnets.data.cuts import parse_cuts
from hepnets.errors import InputError


def passing(text, **columns):
    values = {name: np.asanyarray(column) for name, column in columns.items()}
    rows = len(next(iter(values.values())))
    return np.all([cut.passes(values, rows) for cut in parse_cuts(text)], axis=0).tolist()


NUMBERS = st.recursive(
    st.sampled_from(["a", "b", "n", "2", "0.5", "-3"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("{}({})".format, st.sampled_from(["abs", "floor", "-"]), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner)
    ),
    max_leaves=4,
)
SIGNS = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
CONDITIONS = st.recursive(
    st.builds("{} {} {}".format, NUMBERS, SIGNS, NUMBERS)
    | st.builds("{} {} {} {} {}".format, NUMBERS, SIGNS, NUMBERS, SIGNS, NUMBERS)
    | st.builds("{} {} (2, -3, {})".format, NUMBERS, st.sampled_from(["in", "not in"]), NUMBERS)
    | NUMBERS,
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
        | st.builds("not ({})".format, inner)
    ),
    max_leaves=4,
)


@settings(max_examples=150)
@given(CONDITIONS)
def test_a_cut_means_what_it_means_in_python(text):
    random = np.random.default_rng(0)
    a, b = random.integers(-8, 8, (2, 30)) / 2
    n = random.integers(0, 256, 30).astype(np.uint8)  # which must not wrap around
    rows = zip(a.tolist(), b.tolist(), n.tolist(), strict=True)
    expected = [bool(eval(text, {"a": a, "b": b, "n": n, "floor": math.floor})) for a, b, n in rows]
    assert passing(text, a=a, b=b, n=n) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x == 0.1", [True, False, False]),  # in the column's own precision
        ("x > 1 && n < 3 || n == 0", [True, True, False]),
        ("(x > 1) & (n < 3)", [False, True, False]),
        ("n & 2 == 2", [False, True, True]),
        ("flag + flag == 2", [True, False, True]),
        ("flag == true\n  and n % 2", [False, False, True]),
        ("sqrt(x) ** 2 / 4 > 1", [False, False, True]),
        ("abs(delta_phi(x, -1)) < pi / 4", [False, False, True]),
        ("name == 'a && `b`'", [False, True, False]),
        ("gap > 0", [True, False, False]),
        ("gap", [True, False, False]),
        ("isnan(gap) or 9 ** 9 ** 9 < 0", [False, True, False]),
    ],
)
def test_values(text, expected):
    columns = {
        "x": np.float32([0.1, 2, 5]),
        "n": np.uint8([0, 2, 3]),
        "flag": [True, False, True],
        "name": ["a", "a && `b`", "c"],
        "gap": np.ma.array([1, 1, 0], mask=[0, 1, 0]),
    }
    assert passing(text, **columns) == expected


def test_the_top_level_terms_are_the_cuts_and_name_their_columns():
    cuts = parse_cuts("300 < Jet.PT <= 500 and (Jet.Tau[1] > `a b/c` or ηs) and not x")
    assert [(cut.text, cut.columns) for cut in cuts] == [
        ("300 < Jet.PT <= 500", ("Jet.PT",)),
        ("Jet.Tau[1] > `a b/c` or ηs", ("Jet.Tau[1]", "a b/c", "ηs")),
        ("not x", ("x",)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n = 2", "compare by =="),
        ("", "cannot read"),
        ("n > 1 & n < 3", "before a comparison"),
        ("(n > 1) & n < 3", "before a comparison"),
        ("n ^ 2 > 4", r"written \*\*"),
        ("fabs(n) > 1", "did you mean 'abs'"),
        ("max(n) > 1", "takes 2 values"),
        ("print('run')", "unknown function"),
        ("n.sum() > 1", "unknown function"),
        ("[n for n in n]", "no column, number or known operation"),
        ("n > 'one'", "n holds int64"),
        ("'a' * 3 == n", "does not suit"),
        ("-" * 1500 + "n", "nested too deeply"),
        ("n or " * 1000, "2,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text, message, capsys):
    with pytest.raises(InputError, match=message):
        passing(text, n=[1, 2])
    assert capsys.readouterr().out == ""

"""Cuts typed as text, such as `pt > 300 and abs(eta) < 2.4`, on columns of NumPy values.

Python's parser reads the text. Each part of its tree that is known here becomes a NumPy call,
and any other is refused, so the text itself is never run.
"""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from hepnets.data.geometry import wrap_phi
from hepnets.errors import InputError, unknown_name

MAX_CHARACTERS = 2000

Values = Mapping[str, np.ndarray]
_Formula = Callable[[Values], Any]

_ONE_ARGUMENT = "abs sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh floor ceil"
_FUNCTIONS: dict[str, tuple[int, Callable]] = {
    **{name: (1, getattr(np, name)) for name in (*_ONE_ARGUMENT.split(), "isnan", "isfinite")},
    **{"atan2": (2, np.atan2), "hypot": (2, np.hypot), "pow": (2, np.float_power)},
    **{"min": (2, np.minimum), "max": (2, np.maximum)},
    "delta_phi": (2, lambda a, b: wrap_phi(np.subtract(a, b, dtype=float))),
}
_ARITHMETIC: dict[type, Callable] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
}
_BITWISE: dict[type, Callable] = {ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or}
_COMPARISONS: dict[type, Callable] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_CONSTANTS = {"pi": np.pi, "true": True, "false": False}
_FROM_ROOT = {"&&": " and ", "||": " or "}
# Text in quotes is matched first, so that nothing in it is replaced.
_REPLACED = re.compile(r""""[^"]*"|'[^']*'|`[^`]+`|&&|\|\|""")


@dataclass(frozen=True)
class Cut:
    text: str
    columns: tuple[str, ...]
    formula: _Formula

    def passes(self, values: Values, rows: int) -> np.ndarray:
        """(rows,) bool. A null counts as NaN, which is neither above nor below anything."""
        try:
            with np.errstate(all="ignore"):
                found = self.formula({name: _plain(values[name]) for name in self.columns})
                return np.broadcast_to(_is_true(found), rows)
        except (TypeError, OverflowError):
            kinds = ", ".join(f"{name} holds {values[name].dtype}" for name in self.columns)
            raise InputError(f"the cut '{self.text}' does not suit its values: {kinds}") from None


def parse_cuts(text: str) -> list[Cut]:
    """The conditions that `and` joins at the top of the text, in order."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a selection may have {MAX_CHARACTERS:,} characters, not {len(text):,}")
    quoted: dict[str, str] = {}

    def replaced(match: re.Match) -> str:
        if match[0].startswith("`"):
            quoted[stand_in := f"_quoted_{len(quoted)}_"] = match[0]
            return stand_in
        return _FROM_ROOT.get(match[0], match[0])

    try:
        python = _REPLACED.sub(replaced, re.sub(r"\s", " ", text)).strip()
        tree = ast.parse(python, mode="eval").body
        is_and = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
        terms = tree.values if is_and else [tree]  # type: ignore[attr-defined]
        return [_Compiler(python, quoted).cut(term) for term in terms]
    except SyntaxError as error:
        problem = f"{error.msg}; join cuts by and, or and not, and compare by == and !="
    except (RecursionError, MemoryError):
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise InputError(f"cannot read the selection '{text}': {problem}")


class _Compiler:
    """From the tree of one cut to a function of its columns."""

    def __init__(self, python: str, quoted: Mapping[str, str]) -> None:
        self._python, self._quoted = python, quoted
        self._columns: dict[str, None] = {}

    def cut(self, node: ast.expr) -> Cut:
        formula = self._formula(node)
        return Cut(self._text(node), tuple(self._columns), formula)

    def _formula(self, node: ast.expr) -> _Formula:
        match node:
            case ast.Constant(int() | float() | str() as value):
                return lambda values: value
            case ast.Name(name) if name in _CONSTANTS:
                return lambda values: _CONSTANTS[name]
            case _ if _is_column(node):
                self._columns[column := self._text(node).strip("`")] = None
                return lambda values: values[column]
            case ast.BoolOp(operator, terms):
                join = np.logical_and if isinstance(operator, ast.And) else np.logical_or
                return self._call(lambda *found: reduce(join, map(_is_true, found)), *terms)
            case ast.UnaryOp(ast.Not(), term):
                return self._call(lambda found: ~_is_true(found), term)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, term):
                negated = isinstance(sign, ast.USub)
                return self._call(_on_numbers(np.negative if negated else np.positive), term)
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return self._call(_on_numbers(_ARITHMETIC[type(operator)]), left, right)
            case ast.BinOp(left, operator, right) if type(operator) in _BITWISE:
                return self._call(self._bitwise(node, _BITWISE[type(operator)]), left, right)
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [choices]) if (
                isinstance(choices, ast.Tuple | ast.List | ast.Set) and choices.elts
            ):
                is_in = isinstance(operator, ast.In)

                def is_among(own: Any, *others: Any) -> Any:
                    return reduce(np.logical_or, (np.equal(own, one) for one in others)) == is_in

                return self._call(is_among, left, *choices.elts)
            case ast.Compare(left, operators, rest) if {*map(type, operators)} <= {*_COMPARISONS}:
                for middle in rest[:-1]:  # `a > 1 & b < 2` would mean `a > (1 & b) < 2`
                    if type(getattr(middle, "op", None)) in _BITWISE:
                        raise self._misplaced_bitwise(node)
                tests = [_COMPARISONS[type(operator)] for operator in operators]

                def chained(*terms: Any) -> Any:
                    pairs = zip(tests, terms, terms[1:], strict=False)
                    return reduce(np.logical_and, (test(a, b) for test, a, b in pairs))

                return self._call(chained, left, *rest)
            case ast.Call(function, arguments, []) if _is_column(function):
                if (name := self._text(function)) not in _FUNCTIONS:
                    raise unknown_name("function", name, _FUNCTIONS)
                count, apply = _FUNCTIONS[name]
                if len(arguments) != count:
                    raise InputError(f"{name} takes {count} value{'s' * (count > 1)}")
                return self._call(_on_numbers(apply), *arguments)
        hint = "; a power is written **" * ("^" in self._text(node))
        raise InputError(f"'{self._text(node)}' is no column, number or known operation{hint}")

    def _call(self, function: Callable, *nodes: ast.expr) -> _Formula:
        arguments = [self._formula(node) for node in nodes]
        return lambda values: function(*(argument(values) for argument in arguments))

    def _bitwise(self, node: ast.expr, operation: Callable) -> Callable:
        def checked(left: Any, right: Any) -> Any:
            if {np.asarray(side).dtype.kind for side in (left, right)} not in ({"b"}, {"i"}):
                raise self._misplaced_bitwise(node)
            return operation(left, right)

        return checked

    def _misplaced_bitwise(self, node: ast.expr) -> InputError:
        return InputError(
            f"in '{self._text(node)}', & and | are worked out before a comparison; "
            "join cuts by `and` and `or`"
        )

    def _text(self, node: ast.expr) -> str:
        text = " ".join(str(ast.get_source_segment(self._python, node)).split())
        return re.sub(r"_quoted_\d+_", lambda match: self._quoted.get(match[0], match[0]), text)


def _is_column(node: ast.expr) -> bool:
    """A name, perhaps with parts and places, such as `Jet.Tau[2]`."""
    match node:
        case ast.Attribute(owner) | ast.Subscript(owner, ast.Constant(int())):
            return _is_column(owner)
    return isinstance(node, ast.Name)


def _plain(column: np.ndarray) -> np.ndarray:
    """In a type that does not wrap around, as the bytes in which NanoAOD counts would."""
    if column.dtype.kind not in "biuf":
        return np.ma.filled(column.astype(str), "")
    if np.ma.is_masked(column):
        return np.ma.filled(column.astype(np.result_type(column.dtype, np.nan)), np.nan)
    if column.dtype.kind in "iu":
        return np.asarray(column, np.int64)
    return np.asarray(column, np.float32 if column.dtype == np.float16 else None)


def _on_numbers(function: Callable) -> Callable:
    """Lets flags count as 0 and 1: NumPy would add them by `or`."""

    def number(value: Any) -> Any:
        if (kind := np.asarray(value).dtype.kind) not in "bif":
            raise TypeError
        return np.asarray(value, np.int64) if kind == "b" else value

    return lambda *values: function(*map(number, values))


def _is_true(values: Any) -> Any:
    return np.not_equal(values, 0) & ~np.isnan(values)

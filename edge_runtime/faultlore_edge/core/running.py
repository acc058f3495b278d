"""Whether the machine runs: a rule such as `speed > 100`, and a settling time after each start."""

import ast
from collections.abc import Callable
from difflib import get_close_matches
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.layout import Layout
from faultlore_schemas.errors import FaultloreError

LONG_AGO = -(2**60)
COMPARISONS: dict[type, np.ufunc] = {
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
GRAMMAR = (
    "a rule compares sensors and numbers with > >= < <= == !=, joined by and, or, not; "
    "put a name with spaces or signs in quotes, as in \"'FT-101' > 2\""
)
YES, UNKNOWN = 1.0, 0.5

Term = Callable[[Floats], Any]


class Rule:
    """Python's parser reads the text, which is never run: only the nodes below mean anything.

    Truth is 0, 1, or a half where a sensor has no value, so `a > 1 or b > 1` outlives one of them.
    """

    def __init__(self, text: str, layout: Layout) -> None:
        self._text, self._layout = text, layout
        try:
            self.truth = self._condition(ast.parse(text.strip(), mode="eval").body)
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            raise self._error(GRAMMAR) from None

    def _error(self, cause: str) -> FaultloreError:
        return FaultloreError(f"running rule {self._text!r}: {cause}")

    def _condition(self, node: ast.expr) -> Term:
        match node:
            case ast.BoolOp(operator, operands):
                join = np.minimum if isinstance(operator, ast.And) else np.maximum
                parts = [self._condition(operand) for operand in operands]
            case ast.UnaryOp(ast.Not(), operand):
                inner = self._condition(operand)
                return lambda levels: YES - inner(levels)
            case ast.Compare(left, operators, rest):
                pairs = zip(operators, pairwise([left, *rest]), strict=True)
                join, parts = np.minimum, [self._comparison(how, *pair) for how, pair in pairs]
            case _:
                return self._comparison(ast.NotEq(), node, ast.Constant(0))
        return lambda levels: reduce(join, [part(levels) for part in parts])

    def _comparison(self, operator: ast.cmpop, *sides: ast.expr) -> Term:
        left, right = map(self._quantity, sides)
        if type(operator) not in COMPARISONS:
            raise self._error(GRAMMAR)
        if isinstance(left, float) and isinstance(right, float):
            raise self._error("each comparison needs a sensor")
        compare = COMPARISONS[type(operator)]

        def truth(levels: Floats) -> Any:
            a, b = (x if isinstance(x, float) else levels[:, x] for x in (left, right))
            return np.where(np.isnan(a + b), UNKNOWN, compare(a, b))

        return truth

    def _quantity(self, node: ast.expr) -> float | int:
        """A number as a float, or a sensor's position as an int."""
        match node:
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return -float(number)
            case ast.Constant(str(name)):
                return self._sensor(name)
            case ast.Name() | ast.Attribute():
                return self._sensor(ast.unparse(node))
        raise self._error(GRAMMAR)

    def _sensor(self, name: str) -> int:
        if (position := self._layout.position(name)) is None:
            similar = get_close_matches(name, self._layout.names, 1)
            hint = f"did you mean {similar[0]!r}?" if similar else "it must not be under `ignore`"
            raise self._error(f"there is no sensor {name!r}; {hint}")
        return position


class RunningState:
    """While the rule cannot tell, the machine is as it last was; at first, running and settled."""

    def __init__(self, rule: Rule, settle_steps: int) -> None:
        self._rule, self._settle_steps = rule, settle_steps
        self._last_on, self._last_off = LONG_AGO + 1, LONG_AGO

    def continue_from(self, old: "RunningState") -> None:
        self._last_on, self._last_off = old._last_on, old._last_off

    def update(self, levels: Floats, numbers: Ints) -> Bools:
        truth = self._rule.truth(levels)
        on = np.maximum.accumulate(np.where(truth > UNKNOWN, numbers, self._last_on))
        said_off = np.maximum.accumulate(np.where(truth < UNKNOWN, numbers, self._last_off))
        # A start-up is timed from the first step seen running, however long the gap before it.
        stopped = said_off > on
        was_stopped = np.append(self._last_off > self._last_on, stopped[:-1])
        off = np.maximum.accumulate(np.where(was_stopped, numbers - 1, said_off))
        self._last_on = int(on[-1])
        self._last_off = int(numbers[-1] if stopped[-1] else off[-1])
        running: Bools = ~stopped & (numbers - off > self._settle_steps)
        return running

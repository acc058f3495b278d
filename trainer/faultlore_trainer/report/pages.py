"""Filling in a template. Every value is escaped, so a user's names stay text."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from faultlore_schemas.errors import blaming
from faultlore_schemas.names import printable


class Matrix(NamedTuple):
    """A confusion matrix: for each true name, the share of its steps that got each answer."""

    shares: Mapping[str, Mapping[str, float]]
    right_answers: Mapping[str, str]

    @property
    def answers(self) -> list[str]:
        """In the order of the rows, so that right answers lie on the diagonal."""
        right = [self.right_answers[name] for name in self.shares]
        return list(dict.fromkeys([*right, *(x for row in self.shares.values() for x in row)]))


def percent(share: float | None) -> str:
    """Rounding never hides a miss or a hit.

    >>> [percent(share) for share in (None, 0, 0.001, 0.5, 0.999, 1)]
    ['–', '0%', '<1%', '50%', '>99%', '100%']
    """
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def number(value: float | None) -> str:
    """
    >>> [number(value) for value in (None, 0.012345, 12.345, 123456.7)]
    ['–', '0.0123', '12.3', '123,457']
    """
    if value is None:
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def _shown(value: object) -> object:
    # Control characters, such as those that reverse the direction of text, are spelt out.
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def write_page(template: str, path: Path, **values: object) -> None:
    pages = Environment(
        loader=PackageLoader("faultlore_trainer.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": percent, "number": number}
    page = pages.get_template(template).render(values)
    with blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")

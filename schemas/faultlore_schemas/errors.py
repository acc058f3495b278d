"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

MAX_PROBLEMS_SHOWN = 5


class FaultloreError(Exception):
    """A problem that the user can fix. The message names the file, key or topic, and the cause."""


def describe(error: ValidationError) -> str:
    """Pydantic's findings on one line, each led by its key."""
    problems = []
    for problem in error.errors()[:MAX_PROBLEMS_SHOWN]:
        key = ".".join(str(part) for part in problem["loc"])
        unknown = problem["type"] == "extra_forbidden"
        cause = "unknown key" if unknown else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{key}: {cause}" if key else cause)
    return "; ".join(problems)


@contextmanager
def blaming(source: object, *also: type[Exception]) -> Iterator[None]:
    """Report validation errors, file errors and the errors in `also` as problems with `source`."""
    try:
        yield
    except ValidationError as error:
        raise FaultloreError(f"{source}: {describe(error)}") from error
    except OSError as error:
        raise FaultloreError(f"{source}: {error.strerror or error}") from error
    except also as error:
        raise FaultloreError(f"{source}: {error}") from error

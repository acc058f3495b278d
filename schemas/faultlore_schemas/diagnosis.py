"""How faults are matched, and how far that can be trusted."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from faultlore_schemas.base import Strict
from faultlore_schemas.names import some_of

LISTED = 10
"""Names in one line of a summary."""


class DiagnosisSettings(Strict):
    """The matcher's settings. The defaults suit a few faults that each look their own way."""

    window: PositiveInt = 1
    """Steps that one row of features looks back over."""
    warm_up: PositiveInt = 1
    """Steps before the first ranking."""
    compared: NonNegativeInt = 0
    """The leading features, by which faults are compared. The symptoms for `signs` follow them."""
    additive: bool = False
    """Whether a fault is the sum of its attributes' effects, or just like others with them."""
    offset: PositiveFloat = 0.4
    """τ: the variance of what is a fault's own, against 1 for what its attributes explain."""
    isotropy: float = Field(default=0.6, ge=0, le=1)
    """The share of a new fault's variance that may lie in any direction, not just known ones."""
    shrinkage: PositiveFloat = 1.0
    """Added to the scatter within faults, as a multiple of its diagonal."""
    recurrence: PositiveFloat = 0.3
    """The variance between occurrences of a fault, against 1 for the error of a guess."""
    drift: NonNegativeFloat = 0.0
    """The variance of what an episode owes to its moment, against 1 for what is its fault's own."""
    novelty: float = 0.1
    """The log of the factor by which an unseen fault may be farther than a seen one and win."""
    temperature: PositiveFloat = 0.1
    """Differences of score between seen faults are divided by this to give log odds."""
    unseen_temperature: PositiveFloat = 0.05
    """The same between unseen faults."""
    novelty_temperature: PositiveFloat = 0.12
    """The same between the best seen fault and the best unseen one."""


class Validation(Strict):
    """What held-out training data says can be trusted. None where there was too little to say."""

    seen_accuracy: float | None = None
    """Seen faults named rightly on held-out time."""
    recorded_once: tuple[str, ...] = ()
    """Faults whose held-out time came from the very episode that was learned."""
    holds_out_faults: bool = False
    """Whether the recipe tries itself on faults that it was not shown."""
    unseen_accuracy: float | None = None
    """Held-out faults named rightly from their description, among `unseen_choices` unseen ones."""
    unseen_choices: int = 0
    unseen_among_all: float | None = None
    """The same with the seen faults competing too."""
    accuracy_by_fault: dict[str, float] = Field(default_factory=dict)
    confusion: dict[str, dict[str, float]] = Field(default_factory=dict)
    """For each seen fault, the share of its held-out steps that got each name."""
    confused: tuple[tuple[str, str], ...] = ()
    """Pairs of faults that cannot be told apart."""
    unlearned: tuple[str, ...] = ()
    """Attributes that the data could not teach."""

    def lines(self) -> list[str]:
        """The estimates and their caveats, as `train` prints them."""
        lines = []
        if self.seen_accuracy is not None:
            lines.append(f"Seen faults: {self.seen_accuracy:.0%} named rightly on held-out time.")
            if self.recorded_once:
                once = some_of(self.recorded_once, LISTED)
                lines.append(f"Recorded only once, so a recurrence may do worse: {once}.")
        if self.unseen_accuracy is not None:
            lines.append(
                f"Unseen faults: {self.unseen_accuracy:.0%} named rightly from the description "
                f"among {self.unseen_choices} held-out faults "
                f"(chance is {1 / self.unseen_choices:.0%}), "
                f"and {self.unseen_among_all:.0%} with the seen faults competing."
            )
        elif self.seen_accuracy is not None:
            lacking = "3 described faults with labelled data"
            lacking = lacking if self.holds_out_faults else "the default recipe"
            lines.append(f"Unseen faults: no estimate (it takes {lacking}).")
        if self.confused:
            pairs = tuple(f"{first} / {second}" for first, second in self.confused)
            lines.append(f"Cannot be told apart: {some_of(pairs, LISTED)}.")
        if self.unlearned:
            lines.append(f"Attributes not learned: {some_of(self.unlearned, LISTED)}.")
        return lines

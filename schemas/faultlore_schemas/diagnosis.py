"""How faults are matched."""

from pydantic import Field, PositiveFloat, PositiveInt

from faultlore_schemas.base import Strict


class DiagnosisSettings(Strict):
    """The matcher's settings."""

    window: PositiveInt = 1
    """Steps that one row of features looks back over."""
    warm_up: PositiveInt = 1
    """Steps before the first ranking."""
    shrinkage: PositiveFloat = 0.1
    offset: PositiveFloat = 1.0
    temperature: PositiveFloat = 1.0


class Validation(Strict):
    """What held-out training data says can be trusted. None where there was too little to say."""

    seen_accuracy: float | None = None
    """Seen faults named rightly on held-out time."""
    unseen_accuracy: float | None = None
    """Held-out faults named rightly from their description, among `unseen_choices` unseen ones."""
    unseen_choices: int = 0
    accuracy_by_fault: dict[str, float] = Field(default_factory=dict)
    confused: tuple[tuple[str, str], ...] = ()
    """Pairs of faults that cannot be told apart."""
    unlearned: tuple[str, ...] = ()
    """Attributes that the data could not teach."""

    def lines(self) -> list[str]:
        return []

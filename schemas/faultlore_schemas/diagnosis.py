"""How faults are matched."""

from faultlore_schemas.base import Strict


class DiagnosisSettings(Strict):
    """The matcher's settings."""


class Validation(Strict):
    """What held-out training data says can be trusted."""

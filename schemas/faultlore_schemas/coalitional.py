"""The coalitional paper's convolutional autoencoders."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from faultlore_schemas.base import Strict


class ConvolutionalOptions(Strict):
    """The [train.autoencoder.convolutional] table of plant.toml."""

    members: int = Field(default=5, ge=1, le=32)
    """Autoencoders in each sensor's ensemble. One alone has no variance to report."""
    depth: Literal[1, 2, 3] = 2
    """Convolution layers."""
    capacity: float = Field(default=1.0, ge=0.25, le=4)
    """Multiplies every layer's channels, kernel and nodes. The paper tries 0.5, 1 and 2."""
    epochs: PositiveInt = 250
    anchor_weight: NonNegativeFloat = 0.001
    """λ: how strongly each member's weights are drawn to its random anchor."""
    learning_rate: PositiveFloat | None = None
    """Found by a range test unless given."""

"""The BDMAFF recipe. Equation numbers are the paper's."""

from typing import Final, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from faultlore_schemas.base import Strict

GENERATOR_FILE: Final = "bdmaff/generator.onnx"
HEAD_START_FILE: Final = "bdmaff/head_start.npy"
NETWORKS_FILE: Final = "bdmaff/networks.npz"
RECIPE_FILES: Final = GENERATOR_FILE, HEAD_START_FILE, NETWORKS_FILE
NOISE_WIDTH: Final = 32


class BdmaffOptions(Strict):
    """The [train.bdmaff] table of plant.toml."""

    whiten: bool = True
    """Decorrelate and compress the extractor's inputs; otherwise they are only standardised."""
    linear_start: bool | None = None
    """Start the extractor's units in their linear range. By default, when samples are few."""
    pretraining_epochs: PositiveInt = 50
    generator_steps: PositiveInt = 500
    """Updates of the generator and of the critic in each stage."""
    attribute_weight: NonNegativeFloat = 10
    """λ_att, on equation 5."""
    prototype_weight: NonNegativeFloat = 10
    """λ_fe, on equation 6."""
    prototype_limit: NonNegativeFloat = 1
    """α_limit of equation 6. The 256 features have a variance of about 1 each."""
    imagined_weight: NonNegativeFloat = 1
    """What an imagined fault counts for in W^tmp, against a seen fault's samples."""
    prototypes: Literal["ridge", "softmax"] = "ridge"
    """The W that ranks faults: the memory's own, or the one from equations 2 and 12."""


class BdmaffSettings(Strict):
    """What the gateway needs to imagine features."""

    columns: tuple[str, ...] = Field(min_length=1)
    """The columns of A that the generator is conditioned on."""
    rows: dict[str, tuple[float, ...]]
    """Each fault's values in those columns, as the generator was trained."""
    usual: tuple[float, ...]
    """What stands in for a value that is not known."""
    replayed: tuple[str, ...] = ()
    """Seen faults of earlier stages, which Algorithm 1 imagines along with the unseen ones."""
    seed: NonNegativeInt
    usual_count: PositiveFloat
    """The median number of samples of a seen fault."""
    options: BdmaffOptions

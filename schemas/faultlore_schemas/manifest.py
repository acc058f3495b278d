"""manifest.json: what an export holds."""

from typing import Annotated, Final

from pydantic import Field, PositiveInt

from faultlore_schemas.base import Strict
from faultlore_schemas.bdmaff import BdmaffSettings
from faultlore_schemas.detection import DetectionSettings
from faultlore_schemas.diagnosis import DiagnosisSettings, Validation
from faultlore_schemas.files import FileOptions
from faultlore_schemas.intake import IntakeSettings
from faultlore_schemas.names import AssetName
from faultlore_schemas.sensors import Sensor
from faultlore_schemas.sheet import FaultSheet

FORMAT_VERSION: Final = 1

MANIFEST_FILE = "manifest.json"
EXTRACTOR_FILE = "extractor.onnx"
MEMORY_FILE = "memory.npz"
SELF_TEST_FILE = "self_test.npz"

# No level starts with a dot, so a name cannot leave the export's folder.
ExportPath = Annotated[str, Field(pattern=r"^([A-Za-z0-9_-]+/)?[A-Za-z0-9_-][A-Za-z0-9_.-]*$")]


class Manifest(Strict):
    format_version: int = FORMAT_VERSION
    name: AssetName
    sensors: tuple[Sensor, ...] = Field(min_length=1)
    extractor_sensors: PositiveInt
    """The extractor reads this many leading sensors; the rest were added after it was frozen."""
    reading: FileOptions
    """How the training files were read, so that `score` reads the plant's other files alike."""
    intake: IntakeSettings
    detection: DetectionSettings | None
    """None when there was no healthy data to learn from."""
    diagnosis: DiagnosisSettings
    bdmaff: BdmaffSettings | None = None
    """Set when the export follows the BDMAFF recipe."""
    sheet: FaultSheet
    validation: Validation
    lessons: tuple[str, ...] = ()
    """Ids of gateway lessons that this export has already learned."""
    stretches: dict[str, str] = Field(default_factory=dict)
    """The fingerprint and label of each recorded stretch that it learned, so none counts twice."""
    keys: tuple[str, ...] = ()
    """Public keys that a new state folder starts by trusting."""
    files: dict[ExportPath, str] = Field(default_factory=dict)
    """SHA-256 of every other file of the export."""

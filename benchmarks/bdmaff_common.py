"""What the two BDMAFF benchmarks share: training in stages, and other readings of one export."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.bdmaff import BdmaffMatcher
from faultlore_edge.core.imagination import Imagination
from faultlore_edge.core.steps import Steps
from faultlore_edge.export import Export, read_files
from faultlore_schemas.bdmaff import GENERATOR_FILE
from faultlore_schemas.files import FileOptions
from faultlore_trainer.bdmaff.fit import fit_bdmaff
from faultlore_trainer.continuing import train_from
from faultlore_trainer.intake import recording_steps
from faultlore_trainer.preparing import Prepared
from faultlore_trainer.recordings.reader import read_recording
from faultlore_trainer.training import Fitted, train

QUICK = {"pretraining_epochs": 10, "generator_steps": 60}
TO_THE_LETTER = {
    "whiten": "false",
    "linear_start": "false",
    "prototypes": '"softmax"',
    "pretraining_epochs": 300,
}
"""None of our choices where the paper is silent, and its own W and pretraining."""

_recording = cache(lambda path: read_recording(path, FileOptions()))


def recipe(seed: int, **options: object) -> str:
    """The lines of plant.toml that select the recipe."""
    lines = [f"{key} = {value}" for key, value in options.items()]
    return "\n".join(["[train]", 'recipe = "bdmaff"', f"seed = {seed}", "[train.bdmaff]", *lines])


def _without_detector(prepared: Prepared) -> Fitted:
    """The ranking never reads the autoencoders, so their training time is saved."""
    paper = fit_bdmaff(prepared.data, prepared.plant.train, None)
    return Fitted(paper.diagnosis, None, paper.settings, paper.files)


def trained(plant: Path, earlier: Export | None = None) -> Export:
    """`faultlore train`, with `--from` if there is an earlier export."""
    out = plant.parent / "export"
    if earlier:
        return train_from(earlier.folder, plant, out, keys=())
    return train(plant, out, keys=(), fitter=_without_detector)


def in_stages(plants: Iterable[Path]) -> list[Export]:
    exports: list[Export] = []
    for plant in plants:
        exports.append(trained(plant, exports[-1] if exports else None))
    return exports


def features_of(export: Export, path: Path) -> Floats:
    """What the engine ranks at each row of a recording."""
    recording = _recording(path).arranged(export.layout)
    steps = Steps.join(list(recording_steps(export.layout, export.manifest.intake, recording)))
    features = export.features(steps)
    assert len(features) == len(recording.values), "every row counts"
    return features


def readings(export: Export) -> dict[str, BdmaffMatcher]:
    """The matcher with one setting changed at a time, none of which needs retraining."""
    manifest, memory = export.manifest, export.knowledge.memory
    files = read_files(export.folder, manifest)

    def matcher(ridge: float = 1, **changes: object) -> BdmaffMatcher:
        options = manifest.bdmaff.options.model_copy(update=changes)
        settings = manifest.bdmaff.model_copy(update={"options": options})
        p = np.linalg.inv(memory.gram + ridge * np.eye(len(memory.gram)))
        ridged = replace(memory, P=p)
        return BdmaffMatcher(manifest.sheet, ridged, manifest.diagnosis, settings, files)

    return {
        "nothing imagined": matcher(imagined_weight=0),
        "softmax W": matcher(prototypes="softmax"),
        "ridge 0.01": matcher(ridge=0.01),
        "ridge 100": matcher(ridge=100),
    }


def accuracy(
    matcher: BdmaffMatcher, features: Mapping[str, Floats], among: Collection[str]
) -> float:
    """Equations 14 and 15: the percentage of all samples named rightly, choosing `among` faults."""
    barred = np.where([name in among for name in matcher.faults], 0, -np.inf)
    right = [
        (matcher.scores(rows) + barred).argmax(axis=1) == matcher.faults.index(name)
        for name, rows in features.items()
    ]
    return float(100 * np.concatenate(right).mean())


def centre_error(export: Export, features: Mapping[str, Floats]) -> float:
    """How far imagined features' means lie from the real ones.

    1 is no better than guessing the seen faults' common mean for every fault.
    """
    settings = export.manifest.bdmaff
    imagination = Imagination(read_files(export.folder, export.manifest)[GENERATOR_FILE], settings)
    real = np.array([rows.mean(axis=0) for rows in features.values()])
    imagined = [imagination.features(np.array(settings.rows[name])) for name in features]
    blind = export.knowledge.memory.means.mean(axis=0)
    return float(np.linalg.norm(real - np.mean(imagined, axis=1)) / np.linalg.norm(real - blind))

"""The page that `train` leaves beside an export: what can be trusted, from held-out data."""

from pathlib import Path

from faultlore_edge.export import Export
from faultlore_edge.sheets import sheet_warnings
from faultlore_trainer.report.pages import Matrix, write_page


def write_validation_page(export: Export, path: Path) -> None:
    """Reads the export alone and draws no chart, so it adds next to nothing to training."""
    manifest, memory = export.manifest, export.knowledge.memory
    confusion = manifest.validation.confusion
    write_page(
        "validation.html",
        path,
        export=export,
        manifest=manifest,
        validation=manifest.validation,
        matrix=Matrix(confusion, {name: name for name in confusion}),
        episodes=dict(zip(memory.names, memory.episodes.astype(int).tolist(), strict=True)),
        warnings=sheet_warnings(manifest.sheet, memory.seen, export.layout.names),
    )

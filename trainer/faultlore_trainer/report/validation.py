"""The page that `train` leaves beside an export: what can be trusted, from held-out data."""

from pathlib import Path

from faultlore_edge.export import Export
from faultlore_trainer.report.pages import write_page


def write_validation_page(export: Export, path: Path) -> None:
    """Reads the export alone and draws no chart, so it adds next to nothing to training."""
    write_page("validation.html", path, export=export)

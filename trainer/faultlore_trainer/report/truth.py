"""What the labels say of each row, in codes that the engine's answers share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Ints
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.files import FileOptions
from faultlore_schemas.names import HEALTHY, UNKNOWN, name_key
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.labels import Label, label_spans, read_labels
from faultlore_trainer.recordings.recording import Recording

NO_ANSWER, NO_FAULT, UNKNOWN_FAULT = -1, 0, 1
"""NO_ANSWER is a row that the labels leave open, or a step that the engine did not judge."""


class Vocabulary:
    """Numbers health, "unknown", the faults that can be diagnosed, then those only labelled."""

    def __init__(self, ranked: Sequence[str], labelled: Iterable[str]) -> None:
        spellings: dict[str, str] = {}
        for name in (HEALTHY, UNKNOWN, *ranked, *labelled):
            spellings.setdefault(name_key(name), name)
        self.names = list(spellings.values())
        self._codes = {key: code for code, key in enumerate(spellings)}
        self.right_answer: Ints = np.arange(len(self.names))
        """For each label. Of a fault that nobody described, "unknown" is the right answer."""
        self.right_answer[UNKNOWN_FAULT + 1 + len(ranked) :] = UNKNOWN_FAULT

    def code(self, name: str) -> int:
        return self._codes[name_key(name)]


def find_labels(given: Path | None, files: Sequence[Path], options: FileOptions) -> list[Label]:
    """Those in the given file, or else in a nearby labels.csv that names any of `files`."""
    wanted = {file.resolve() for file in files}
    if given:
        if not (labels := read_labels(given, options)):
            log.warning("%s: holds no labels", given)
        elif not any(label.file in wanted for label in labels):
            log.warning("%s: names none of these recordings, so they count as healthy", given)
        return labels
    for path in dict.fromkeys([files[0].parent / "labels.csv", Path("labels.csv")]):
        try:
            labels = read_labels(path, options) if path.is_file() else []
        except FaultloreError as error:
            log.warning("leaving labels out: %s", error)
            continue
        if any(label.file in wanted for label in labels):
            log.info("comparing with the labels in %s", path)
            return labels
    return []


def row_truth(
    recording: Recording, labels: Sequence[Label], vocabulary: Vocabulary, options: FileOptions
) -> Ints:
    """Rows without a label count as healthy, unless the file's healthy rows are labelled too."""
    file = recording.path.resolve()
    # Faults come last, so they outrank health as they do in training.
    own = sorted((x for x in labels if x.file == file), key=lambda x: x.fault != HEALTHY)
    assumed = NO_FAULT if labels and not (own and own[0].fault == HEALTHY) else NO_ANSWER
    truth = np.full(len(recording), assumed)
    for label, span in zip(own, label_spans(own, {file: recording}, options), strict=True):
        truth[span] = vocabulary.code(label.fault)
    return truth

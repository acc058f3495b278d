"""The fault sheet as numbers."""

from collections.abc import Collection, Sequence

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import spans
from faultlore_schemas.sheet import YES, FaultSheet


class Descriptions:
    """A: one column for a flag, one for each value of a choice.

    Faults and attributes are sorted by name, so the sheet's own order never counts.
    """

    def __init__(self, sheet: FaultSheet, seen: Collection[str]) -> None:
        self.rows = tuple(sorted(sheet.faults, key=lambda fault: fault.name))
        self.names = tuple(fault.name for fault in self.rows)
        self.attributes = tuple(sorted(sheet.attributes))
        flags = {name for name in self.attributes if sheet.is_flag(name)}
        values = {name: [YES] if name in flags else sheet.values(name) for name in self.attributes}
        pairs = [(name, value) for name in self.attributes for value in values[name]]
        self.columns = tuple(name if name in flags else f"{name}={value}" for name, value in pairs)
        self.spans = spans(len(values[name]) for name in self.attributes)
        shape = len(self.rows), len(pairs)
        cells = [(fault.cells.get(name), value) for fault in self.rows for name, value in pairs]
        self.known = np.array([cell is not None for cell, _ in cells], bool).reshape(shape)
        ones = np.array([cell == value for cell, value in cells], float).reshape(shape)
        is_seen = np.array([name in seen for name in self.names], bool)
        self.usual: Floats = ones[is_seen].sum(axis=0) / self.known[is_seen].sum(axis=0).clip(1)
        """Each column's mean over the seen faults, which a blank cell counts as."""
        self.A: Floats = np.where(self.known, ones, self.usual)
        self._positions = {name: i for i, name in enumerate(self.names)}

    def of(self, names: Sequence[str]) -> Floats:
        """The rows of A for these names; zeros for HEALTHY, which has no attribute of a fault."""
        padded = np.vstack([self.A, np.zeros(len(self.columns))])
        return padded[[self._positions.get(name, -1) for name in names]]

    def blank_share(self, names: Sequence[str]) -> Floats:
        """How much of each row says "don't know"; all of it where the sheet has no attributes."""
        filled = self.known.sum(axis=1) / max(len(self.columns), 1)
        blank: Floats = 1 - np.append(filled, 0)[[self._positions.get(name, -1) for name in names]]
        return blank

    def agreeing(self, predicted: Floats, fault: str) -> list[str]:
        """The attributes whose predicted value is the one in the fault's row."""
        row = self._positions[fault]
        wanted, known, scores = self.A[row].tolist(), self.known[row].tolist(), predicted.tolist()

        def agrees(span: slice) -> bool:
            if span.stop - span.start == 1:
                return bool((scores[span.start] > 0.5) == wanted[span.start])
            return bool(wanted[scores.index(max(scores[span]), span.start)])

        pairs = zip(self.attributes, self.spans, strict=True)
        return [name for name, span in pairs if known[span.start] and agrees(span)]

import numpy as np
import pytest

from faultlore_edge.core.matching import AttributeModel
from faultlore_edge.core.memory import RIDGE, Memory
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.sheet import Description, FaultSheet

NAMES = ("a", "b", "c", HEALTHY)
CELLS = {
    "a": {"hot": "1", "part": "pump"},
    "b": {"hot": "0", "part": "valve"},
    "c": {"hot": "1"},
    "unseen": {"hot": "0", "part": "pipe"},
}


def episodes(count, rows, width=12):
    rng = np.random.default_rng(0)
    scales = np.geomspace(1e-2, 1e2, width)
    return [
        (NAMES[i % 4], scales * rng.normal(i % 4, 1, (rng.integers(1, rows + 1), width)))
        for i in range(count)
    ]


def refitted(data, targets):
    """Ridge regression on every sample, sharing no code with the memory."""
    x = np.vstack([features for _, features in data])
    z = np.vstack([np.tile(targets[name], (len(features), 1)) for name, features in data])
    padded = np.vstack([x, np.sqrt(RIDGE) * np.eye(x.shape[1])])
    return np.linalg.lstsq(padded, np.pad(z, ((0, x.shape[1]), (0, 0))))[0]


def sheet(cells):
    attributes = tuple({name: None for row in cells.values() for name in row})
    faults = tuple(Description(name=name, cells=row) for name, row in cells.items())
    return FaultSheet(attributes=attributes, faults=faults)


def test_a_taught_attribute_equals_refitting_on_all_data():
    data = episodes(12, 200)
    memory = Memory.fit(12, data)
    wet = {name: row | {"wet": str(int(name == "b"))} for name, row in CELLS.items()}
    model = AttributeModel(sheet(wet), memory)
    assert model.columns == ("hot", "part=pipe", "part=pump", "part=valve", "wet")
    # The blank part of "c" counts as the mean of the seen faults that have one.
    targets = {"a": [1, 0, 1, 0, 0], "b": [0, 0, 0, 1, 1], "c": [1, 0, 0.5, 0.5, 0]}
    assert np.abs(model.W - refitted(data, targets | {HEALTHY: [0] * 5})).max() < 1e-8
    assert np.allclose(model.W[:, :4], AttributeModel(sheet(CELLS), memory).W, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("count", "rows"), [(10_000, 3), (20, 500)])
def test_updates_equal_the_batch_solution(count, rows):
    data, memory = episodes(count, rows), Memory.fit(12)
    for name, features in data:
        memory = memory.learn(name, features)
    batch = Memory.fit(12, data)
    assert np.abs(memory.P - batch.P).max() < 1e-6 * np.abs(batch.P).max()
    wanted = refitted(data, dict(zip(NAMES, np.eye(4), strict=True)))
    assert np.abs(memory.weights(np.eye(4)) - wanted).max() < 1e-6


def test_a_feature_that_was_dead_at_first_can_be_learned():
    memory = Memory.fit(2, [("a", np.tile([1.0, 0.0], (100, 1)))])
    memory = memory.learn("b", np.tile([0.0, 1.0], (100, 1)))
    assert np.allclose(memory.weights(np.eye(2)), np.eye(2), atol=0.02)


def test_the_memory_survives_as_plain_arrays():
    memory = Memory.fit(12, episodes(3, 9)).learn(HEALTHY, np.ones((4, 12)))
    arrays = memory.to_arrays()
    assert not any(array.dtype == object for array in arrays.values())
    np.testing.assert_equal(Memory.from_arrays(arrays).to_arrays(), arrays)

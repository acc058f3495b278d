"""The quick settings of the gateway's benchmark, for what does not depend on the machine."""

import sys

import pytest

from benchmarks import gateway
from tests.gateway.support import needs_mosquitto

pytestmark = [needs_mosquitto, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]


def test_a_flooded_asset_sheds_and_the_others_lose_nothing(tmp_path):
    calm, flooded = gateway.many_assets(tmp_path, count=60, seconds=3)
    assert flooded["results of the other assets, % of rows"] == 100
    assert calm["bytes written to disk"] == 0
    assert flooded["first asset's results"] > 0 and flooded["its samples counted as shed"] > 0
    assert flooded["peak memory, MB"] < calm["peak memory, MB"] + 40


def test_memory_is_flat_over_swaps(rig_export, tmp_path):
    memory = gateway.swaps(rig_export, tmp_path, 20)
    assert min(memory[-3:]) < max(memory[5:10]) + 3

"""`train` again: with the same seed, from an export, and on what a gateway was taught."""

import csv
import shutil

import numpy as np
import pytest

from benchmarks.common import write_csv, write_plant
from faultlore_edge.export import Export
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.continuing import train_from
from faultlore_trainer.demo.rig import SENSORS, simulate, write_recording
from faultlore_trainer.scoring import read_for, score_recording
from faultlore_trainer.training import train


def scored(export, path):
    batches = score_recording(export, read_for(export, path))
    return [result for results, _ in batches for result in results]


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def changed_autoencoders(before, after):
    old, new = files_of(before / "sensors"), files_of(after / "sensors")
    return {name.rpartition("-")[0] for name in new if old.get(name) != new[name]}


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def with_column(path, name, values):
    header, *rows = rows_of(path)
    columns = dict(zip(header, zip(*rows, strict=True), strict=True)) | {name: values}
    return write_csv(path, [list(columns), *zip(*columns.values(), strict=True)])


def test_the_same_seed_gives_the_same_export(rig_plant, rig_export, tmp_path):
    elsewhere = shutil.copytree(rig_plant.parent, tmp_path / "elsewhere")
    assert files_of(train(elsewhere / "plant.toml", tmp_path / "a").folder) == files_of(rig_export)
    with (elsewhere / "plant.toml").open("a") as plant:
        plant.write("[train]\nseed = 1\n")
    other = train(elsewhere / "plant.toml", tmp_path / "a")
    assert changed_autoencoders(rig_export, other.folder) == set(SENSORS)


def test_a_fault_and_an_attribute_are_added_without_the_old_recordings(rig_export, tmp_path):
    def cavitation(seed):
        run = simulate(300, fault="cavitation", onset=100, seed=seed)
        return write_recording(tmp_path / f"{seed}.csv", run)

    sheet = [["fault", "loud"], ["cavitation", "yes"], ["worn bearing", "yes"]]
    sheet += [["fouled cooler", "no"]]
    plant = write_plant(tmp_path, labels=[(cavitation(1), 100, "", "cavitation")], sheet=sheet)
    base, export = Export.open(rig_export), train_from(rig_export, plant, tmp_path / "next")

    last = scored(export, cavitation(2))[-1]
    assert (last["fault"], last["ranking"][0]["seen"]) == ("cavitation", True)
    assert last["attributes"]["predicted"]["loud"] > 0.5
    for row in base.manifest.sheet.faults:
        assert row.cells.items() <= export.manifest.sheet.find(row.name).cells.items()
    assert files_of(export.folder)["extractor.onnx"] == files_of(rig_export)["extractor.onnx"]
    assert not changed_autoencoders(rig_export, export.folder)

    again = train_from(export.folder, plant, tmp_path / "again")
    assert again.id == export.id


def test_recordings_that_the_base_learned_do_not_count_twice(rig_plant, rig_export, tmp_path):
    assert train_from(rig_export, rig_plant, tmp_path / "next").id == Export.open(rig_export).id
    labels = [(rig_plant.with_name("worn-bearing-1.csv"), 100, "", "worn impeller")]
    with pytest.raises(FaultloreError, match="as 'worn bearing'; calling them 'worn impeller'"):
        train_from(rig_export, write_plant(tmp_path, labels=labels), tmp_path / "wrong")


def test_an_added_sensor_is_watched_at_once(rig_export, tmp_path):
    def with_oil(seed, steps, jump=0.0):
        path = write_recording(tmp_path / f"{seed}.csv", simulate(steps, seed=seed))
        oil = np.random.default_rng(seed).normal(3, 0.1, steps) + jump * (np.arange(steps) >= 100)
        return with_column(path, "oil", oil)

    export = train_from(
        rig_export, write_plant(tmp_path, healthy=[with_oil(1, 800)]), tmp_path / "e"
    )
    assert changed_autoencoders(rig_export, export.folder) == {"oil"}
    results = scored(export, with_oil(2, 200, jump=1.0))
    assert not any(result["alarm"] for result in results[:100])
    assert (results[-1]["alarm"], results[-1]["sensors"][0]["name"]) == (True, "oil")


def test_a_replaced_sensor_is_learned_afresh(rig_export, tmp_path):
    def with_noisier_probe(seed, steps):
        run = simulate(steps, seed=seed)
        noise = np.random.default_rng(seed).normal(0, 0.4, steps)
        path = write_recording(tmp_path / f"{seed}.csv", run)
        return with_column(path, "vibration", run.values[:, SENSORS.index("vibration")] + noise)

    plant = write_plant(tmp_path, healthy=[with_noisier_probe(1, 1500)])
    export = train_from(rig_export, plant, tmp_path / "next", replaced=["Vibration"])
    assert changed_autoencoders(rig_export, export.folder) == {"vibration"}
    later = with_noisier_probe(2, 300)
    assert scored(Export.open(rig_export), later)[-1]["alarm"]
    assert not any(result["alarm"] for result in scored(export, later))
    with pytest.raises(FaultloreError, match="has no sensor 'oil'"):
        train_from(rig_export, plant, tmp_path / "other", replaced=["oil"])


def by_fault_name(manifest):
    fields = manifest.model_dump(mode="json")
    fields["sheet"]["faults"].sort(key=lambda row: row["name"])
    return fields


def test_pulled_lessons_reach_the_next_export_once(
    rig_plant, rig_export, shift, tmp_path, faultlore, broker, listen, start_gateway
):
    gateway = ["--broker", broker.url, "--asset", "demo-rig"]
    times = [row[0] for row in rows_of(shift)[1:]]
    start_gateway(rig_export, tmp_path / "state")
    faultlore("replay", shift, *gateway)
    faultlore("teach", rig_plant.with_name("faults-full.csv"), *gateway, "--yes")
    faultlore("confirm", "cavitation", "--from", times[450], "--to", times[-1], *gateway)
    faultlore("confirm", "healthy", "--from", times[50], "--to", times[90], *gateway)
    faultlore("teach", "--rename", "worn bearing", "dry bearing", *gateway, "--yes")
    faultlore("pull", *gateway, "--out", tmp_path / "pulled")
    results = listen("faultlore/demo-rig/result")
    faultlore("replay", shift, *gateway)
    on_gateway = results.wait_for(600)

    frozen = train_from(rig_export, tmp_path / "pulled/plant.toml", tmp_path / "frozen")
    assert [r["ranking"] for r in scored(frozen, shift)] == [r["ranking"] for r in on_gateway]

    plant = shutil.copytree(rig_plant.parent, tmp_path / "plant") / "plant.toml"
    plant.write_text('lessons = ["../pulled"]\n' + plant.read_text())
    full = train(plant, tmp_path / "full")
    assert len(full.manifest.lessons) == 4
    assert len(full.knowledge.memory.excuses) == 1
    offline = scored(full, shift)
    assert (offline[240]["fault"], offline[-1]["fault"]) == ("dry bearing", "cavitation")
    same = train_from(full.folder, plant, tmp_path / "same")
    assert np.array_equal(same.knowledge.memory.P, full.knowledge.memory.P)
    assert sorted(same.knowledge.matcher.faults) == sorted(full.knowledge.matcher.faults)
    # A renamed fault's row moves to the end of the sheet. Nothing else may differ.
    assert by_fault_name(same.manifest) == by_fault_name(full.manifest)

    faultlore("deploy", full.folder, *gateway)
    results = listen("faultlore/demo-rig/result")
    faultlore("replay", shift, *gateway)
    assert [r["ranking"] for r in results.wait_for(600)] == [r["ranking"] for r in offline]

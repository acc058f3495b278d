"""Each problem gets one message that names its place. The fixture refuses any traceback."""

import json
import shutil

import pytest

from faultlore_edge.export import Export
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.training import train


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('name = "a', "plant.toml: "),
        ('healthy = ["x.csv"]', "plant.toml: name: Field required"),
        ('name = "a/b"', "plant.toml: name: 'a/b' cannot name an asset"),
        ('name = "a"\nhelthy = []', "plant.toml: helthy: unknown key"),
        ('name = "a"\n[train]\nrecipe = "best"', "plant.toml: train.recipe: "),
        ('name = "a"\n[train]\ndevice = "gpu"', "plant.toml: train.device: "),
        ('name = "a"', "plant.toml: names no recordings"),
        ('name = "a"\nhealthy = ["x.csv"]', "plant.toml: healthy: no file 'x.csv'"),
    ],
)
def test_a_bad_plant_file(tmp_path, text, words):
    (tmp_path / "plant.toml").write_text(text)
    with pytest.raises(FaultloreError) as error:
        train(tmp_path / "plant.toml", tmp_path / "export")
    assert words in str(error.value)
    assert not (tmp_path / "export").exists()


def test_a_missing_cuda_device_is_named(rig_plant, tmp_path):
    with pytest.raises(FaultloreError, match=r"device cuda:99: torch .* finds \d+ CUDA devices"):
        train(rig_plant, tmp_path / "export", device="cuda:99")


def test_train_never_writes_over_other_files(rig_plant, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FaultloreError, match=r"holds notes\.txt"):
        train(rig_plant, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def flip_a_bit(folder):
    content = bytearray((folder / "extractor.onnx").read_bytes())
    content[len(content) // 2] ^= 1
    (folder / "extractor.onnx").write_bytes(content)


def with_manifest(**fields):
    def change(folder):
        path = folder / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))

    return change


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (flip_a_bit, "extractor.onnx: damaged"),
        (lambda folder: (folder / "memory.npz").unlink(), "memory.npz: No such file"),
        (lambda folder: (folder / "manifest.json").unlink(), "not an export"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json: "),
        (with_manifest(format_version=2), "format version 2"),
        (with_manifest(files={"../outside": "0"}), "manifest.json: files"),
        (with_manifest(files={}), "the export lacks"),
    ],
)
def test_a_bad_export(rig_export, tmp_path, damage, words):
    damage(folder := shutil.copytree(rig_export, tmp_path / "export"))
    with pytest.raises(FaultloreError) as error:
        Export.open(folder)
    assert words in str(error.value)


def test_the_command_line_prints_one_line_and_fails(rig_export, shift, tmp_path, faultlore):
    (other := tmp_path / "other.csv").write_text("time,level\n0,1\n1,2\n")
    (sheet := tmp_path / "sheet.csv").write_text("fault,noisy\nleak,yes\nleak,no\n")
    for arguments, words in [
        (["score", rig_export, other], "other.csv"),
        (["score", rig_export, shift, "--faults", sheet], "sheet.csv"),
        (["run", tmp_path, "--broker", "mqtt://127.0.0.1:1", "--state", tmp_path / "s"], "export"),
        (["watch", "--broker", "localhost"], "expected mqtt://host:port"),
    ]:
        done = faultlore(*arguments, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        (line,) = done.stderr.splitlines()
        assert line.startswith("error: ")
        assert words in line

import base64
import io
import json
import random
import resource
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from unittest.mock import Mock, patch

import numpy as np
import onnx
import pytest

from benchmarks import chaos
from benchmarks.gateway_rig import deploy, describing, remote, variant
from faultlore_edge.export import Sealed, digest, export_id
from faultlore_edge.remote import in_chunks
from faultlore_schemas.commands import CHUNK_BYTES, Confirm, Deploy, Rollback
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.demo.rig import simulate
from tests.gateway.support import needs_mosquitto, part, scored, slow_link, without


def shelved(site):
    return {path.name for path in (site.state / "exports").iterdir()}


def tampered(export, changes, rehash=True, **fields):
    """A deploy that the command itself would not have let through."""
    manifest = json.loads((export / "manifest.json").read_text()) | fields
    files = {name: (export / name).read_bytes() for name in manifest["files"]} | changes
    if rehash:
        manifest["files"] = {name: digest(content) for name, content in files.items()}
    files["manifest.json"] = json.dumps(manifest).encode()
    with zipfile.ZipFile(
        packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as zip_:
        for name, content in files.items():
            zip_.writestr(name, content)
    digests, chunks = in_chunks(packed.getvalue())
    return Deploy(export=export_id(files["manifest.json"]), chunks=digests), chunks


def reading_outside(export, secret):
    """The extractor, with the right weights, but one of them in another file."""
    model = onnx.load(export / "extractor.onnx")
    weight = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    secret.write_bytes(weight.raw_data)
    onnx.external_data_helper.set_external_data(weight, str(secret))
    weight.ClearField("raw_data")
    return model.SerializeToString()


def test_swaps_in_mid_stream_lose_no_sample_and_no_lesson(site, rig_plant, tmp_path):
    run = simulate(1500, fault="worn bearing", onset=100)
    exports = [variant(site.export, tmp_path / f"v{number}") for number in range(4)]
    ids = [Sealed.read(export).id for export in exports]
    results = site.feed(part(run, 0, 300))
    with ThreadPoolExecutor(1) as pool, remote(site.url) as gateway:
        for at, export in zip(count(300, 300), exports):
            deploying = pool.submit(deploy, gateway, export)
            results += [r for i in range(at, at + 300, 50) for r in site.feed(part(run, i, i + 50))]
            deploying.result()
        gateway.ask(describing(gateway, "taught"))
    expected, events = scored(site.export, run, tmp_path)
    assert without(results, "export") == without(expected, "export")
    assert without(site.heard.json("event"), "export", "asset") == without(events, "export")
    assert len({result["export"] for result in results}) >= 4
    assert shelved(site) == set(ids[1:])
    site.restart()
    assert (site.look().export, site.look().sheet.faults[-1].name) == (ids[3], "taught")
    assert ids[2] in site.command("rollback").stdout
    site.restart()
    with remote(site.url) as gateway:
        assert ids[1] in gateway.ask(Rollback()).message
        with pytest.raises(FaultloreError, match="no earlier one"):
            gateway.ask(Rollback())
        assert gateway.look().sheet.find("taught")


@needs_mosquitto
def test_a_deploy_goes_on_from_where_its_connection_dropped(site, broker, tmp_path):
    request, chunks = tampered(site.export, {"ballast": random.Random(0).randbytes(3 << 20)})
    uploads = site.state / "uploads"

    def interrupting(chunk):
        if len(list(uploads.glob("*"))) == 40 and not interruptions:
            interruptions.append(chunk)
            broker.stop()
            site.process.kill()
            broker.start()
            site.restart()
        sent.append(chunk)
        return encode(chunk)

    encode, sent, interruptions = base64.b64encode, [], []
    with (
        patch("faultlore_edge.remote.base64", Mock(b64encode=interrupting)),
        remote(site.url) as gateway,
    ):
        assert f"serving export {request.export}" in gateway.ask(request, chunks).message
    assert interruptions and len(sent) == len(chunks)


def test_a_slow_link_is_not_buried_under_repeated_chunks(site):
    """Each chunk takes longer than the first wait before it is sent again."""
    request, chunks = tampered(site.export, {"ballast": random.Random(0).randbytes(1 << 20)})
    with (
        patch("faultlore_edge.remote.FIRST_RESEND_SECONDS", 0.05),
        slow_link(site.url, bytes_per_second=400_000) as url,
        remote(url) as gateway,
    ):
        assert f"serving export {request.export}" in gateway.ask(request, chunks).message
    sent = [m for m in site.heard.messages[:] if len(m.payload) > CHUNK_BYTES]
    assert len(chunks) - 1 <= len(sent) <= len(chunks) + 9


def test_a_bad_export_leaves_the_old_one_serving(site, tmp_path):
    export, serving = site.export, Sealed.read(site.export)
    with np.load(export / "self_test.npz") as arrays:
        np.savez(wrong := io.BytesIO(), **{**arrays, "features": arrays["features"] + 1})
    renamed = [s.model_dump() | {"name": f"other {s.name}"} for s in serving.manifest.sensors]
    request, chunks = tampered(export, {})
    bad = [
        (tampered(export, {"memory.npz": b"flipped"}, rehash=False), "damaged"),
        (tampered(export, {"extractor.onnx": b"junk"}), "cannot load"),
        (tampered(export, {"self_test.npz": wrong.getvalue()}), "self-test failed"),
        (tampered(export, {}, format_version=2), "format version 2"),
        (tampered(export, {"../../escaped": b"x"}), "pattern"),
        (tampered(export, {str(tmp_path / "escaped"): b"x"}), "pattern"),
        (tampered(export, {"extractor.onnx": reading_outside(export, tmp_path / "w")}), "load"),
        (tampered(export, {"bomb": bytes(257 << 20)}, rehash=False), "256 MiB"),
        (tampered(export, {}, sensors=renamed), "--force"),
        ((request.model_copy(update={"export": "abc"}), chunks), "as it claims"),
        ((request.model_copy(update={"chunks": request.chunks[:-1]}), chunks), "zip file"),
        ((request.model_copy(update={"chunks": request.chunks[:1] * 9000}), chunks), "256 MiB"),
    ]
    with remote(site.url) as gateway:
        for sent, reason in bad:
            with pytest.raises(
                FaultloreError, match=f"still serving export {serving.id}.*{reason}"
            ):
                gateway.ask(*sent)
    assert site.feed(simulate(5))[-1]["export"] == serving.id
    assert shelved(site) == {serving.id} and not list((site.state / "uploads").iterdir())
    assert not list(tmp_path.rglob("escaped"))


def test_a_lesson_that_an_export_cannot_use_is_reported_and_kept(site, tmp_path):
    run = simulate(200, fault="pipe leak")
    site.feed(run)
    intake = Sealed.read(site.export).manifest.intake.model_dump(mode="json")
    finer = variant(site.export, tmp_path / "finer", intake=intake | {"step_seconds": 0.1})
    with remote(site.url) as gateway:
        gateway.ask(Confirm(fault="pipe leak", start=int(run.times[0]), end=int(run.times[-1])))
        assert "lesson 1 is kept but not applied" in site.command("deploy", finer).stderr
        site.status(lambda status: status["unapplied_lessons"] == [1])
        gateway.ask(Rollback())
        assert "pipe leak" in gateway.look().seen


def test_deploy_to_many_stops_at_the_first_failure(idle_site, faultlore, tmp_path):
    keyless = variant(idle_site.export, tmp_path / "keyless", keys=[])
    (config := tmp_path / "gateway.toml").write_text(
        f'assets = [{{name = "a"}}, {{name = "b"}}, {{name = "c", export = "{keyless.name}"}},'
        ' {name = "d"}]'
    )
    site = idle_site.start("--config", config)
    new = variant(site.export, tmp_path / "new")
    assets = [f"--asset={name}" for name in "abcd"]
    done = faultlore("deploy", new, "--broker", site.url, "--trial", 0.2, *assets, check=False)
    assert done.returncode == 1 and "c: this gateway does not obey" in done.stderr
    assert "not tried: d" in done.stderr
    old, new = Sealed.read(site.export).id, Sealed.read(new).id
    assert [site.look(name).export for name in "abd"] == [new, new, old]


def test_a_new_export_in_the_launch_folder_is_served_and_can_be_rolled_back(idle_site, tmp_path):
    original = idle_site.export
    idle_site.export = variant(original, tmp_path / "export", name="demo-rig")
    site = idle_site.start()
    first = site.look().export
    site.export.rename(tmp_path / "gone")
    variant(original, site.export, name="demo-rig", keys=[])
    site.restart()
    assert site.look().export == Sealed.read(site.export).id != first
    site.command("rollback")
    site.restart()
    assert site.look().export == first


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_on_a_full_disk_changes_are_refused_and_diagnosis_goes_on(site, tmp_path):
    """A file size limit on the process makes its writes fail as they do on a full disk."""
    run, unlimited = simulate(300, fault="worn bearing", onset=100), resource.RLIM_INFINITY
    with remote(site.url) as gateway:
        gateway.ask(describing(gateway, "before"))
        before = gateway.look()
        resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
        with pytest.raises(FaultloreError, match=r"lessons\.sqlite"):
            gateway.ask(describing(gateway, "during"))
        with pytest.raises(FaultloreError, match="uploads"):
            deploy(gateway, variant(site.export, tmp_path / "new"))
        assert site.feed(run)[-1]["alarm"] and site.heard.wait_for(1, "event")
        assert gateway.look() == before
        resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        gateway.ask(describing(gateway, "after"))
    site.restart()
    assert [row.name for row in site.look().sheet.faults[-2:]] == ["before", "after"]


@needs_mosquitto
def test_chaos_loses_nothing_and_repeats_nothing(rig_export, tmp_path):
    tally = chaos.run_rounds(rig_export, tmp_path, rounds=6)
    assert tally["rounds"] == 6 and tally["acknowledged"] >= 3
    assert not any(tally[name] for name in chaos.FAILURES), tally

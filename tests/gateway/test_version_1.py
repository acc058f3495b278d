"""What version 1 wrote must open, whole, in every later release. Never regenerate it to pass."""

import json
import shutil
from pathlib import Path

from benchmarks.gateway_rig import remote
from faultlore_edge.export import Export
from faultlore_edge.keys import own_public_key
from faultlore_edge.learning.pulled import read_pulled
from faultlore_schemas.commands import Confirm, Journal, ReadHistory, Rollback, Undo
from faultlore_trainer.demo.plant import ASSET
from faultlore_trainer.demo.rig import START_NS, STEP_NS, simulate

V1 = Path(__file__).parents[1] / "fixtures/v1"


def test_the_state_folder_resumes_with_all_that_it_knew(idle_site, faultlore):
    idle_site.export, then = V1 / "export", json.loads((V1 / "view.json").read_text())
    shutil.copytree(V1 / "state", idle_site.state)
    local = "--state", idle_site.state, "--asset", ASSET
    faultlore("keys", "add", own_public_key(), *local, "--may", "teach", "deploy")
    site = idle_site.start()
    now = site.look().model_dump(mode="json")
    assert now.pop("keys")[:-1] == then.pop("keys")
    assert all(now[field] == then[field] for field in ("export", "knowledge", "sheet", "seen"))
    assert site.status()["unapplied_lessons"] == []
    last = site.feed(simulate(150, fault="cavitation", onset=50, seed=1, start_ns=2 * START_NS))[-1]
    assert (last["alarm"], last["fault"], last["ranking"][0]["seen"]) == (True, "bubbles", True)
    with remote(site.url) as gateway:
        entries = Journal.model_validate_json(gateway.ask(ReadHistory(last=99)).data).entries
        assert " ".join(entry.action for entry in entries) == (
            "teach confirm confirm teach undo teach keys deploy keys"
        )
        archived = Confirm(
            fault="bubbles", start=START_NS + 120 * STEP_NS, end=START_NS + 149 * STEP_NS
        )
        assert "(30 steps)" in gateway.ask(archived).message
        gateway.ask(Undo(lesson=3))
        assert Export.open(site.export).id in gateway.ask(Rollback()).message


def test_the_pulled_lessons_still_fit_the_export():
    export, pulled = Export.open(V1 / "export"), read_pulled(V1 / "pulled")
    assert pulled.sheet_over(export.manifest.sheet) == pulled.sheet
    lengths = {
        episode.fault: sum(run.stop - run.start for run in episode.load(export.layout, 1.0)[1])
        for episode in pulled.episodes()
    }
    assert lengths == {"bubbles": 50, "healthy": 31}

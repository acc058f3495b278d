import doctest
import re
import shlex
import tomllib

import pytest

from faultlore_edge.cli import parse
from faultlore_schemas.gateway import GatewayConfig
from faultlore_schemas.plant import Plant
from tests.docs.pages import CHECKOUT, PAGES, blocks, play

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def without_figures(text):
    """Ids and last digits differ from one processor to the next."""
    return re.sub(r"\b[0-9a-f]{12}\b|\d+([.,]\d+)?", "0", text)


@pytest.mark.parametrize(
    "name", ["your-plant.md", "tennessee-eastman.md", "report.md", "learning.md"]
)
def test_a_walk_through_prints_what_it_shows(name, tmp_path, broker, data_dir):
    played = list(play(CHECKOUT / "docs" / name, tmp_path, broker.url, TEP=str(data_dir / "tep")))
    assert played
    loosely = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for command, *outputs in played:
        alike = doctest.OutputChecker().check_output(*map(without_figures, outputs), loosely)
        assert alike, f"$ {command}\n{outputs[1]}"


def test_the_python_page_runs(tmp_path, monkeypatch, faultlore, broker, rig_export, start_gateway):
    monkeypatch.chdir(tmp_path)
    faultlore("demo", "--files", "rig")
    start_gateway(rig_export, tmp_path / "state")
    text = (CHECKOUT / "docs/python.md").read_text().replace("mqtt://localhost:1883", broker.url)
    examples = doctest.DocTestParser().get_doctest(text.replace("```", ""), {}, "python.md", "", 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted
    assert not outcome.failed


@every_page
def test_each_command_shown_is_one_that_faultlore_takes(page):
    for language, _, text in blocks(page):
        lines = re.findall(r"^(?:\$ )?faultlore (.*)", text.replace("\\\n", ""), re.M)
        for line in lines if language in ("sh", "console") else ():
            arguments = shlex.split(re.split(r" 2?[|>&]", line)[0], comments=True)
            assert parse(arguments)


@every_page
def test_each_config_shown_is_valid(page):
    for language, _, text in blocks(page):
        if language == "toml":
            fields = tomllib.loads(text)
            if set(fields) & set(GatewayConfig.model_fields):
                assert GatewayConfig.model_validate(fields)
            else:
                assert Plant.model_validate({"name": "pump"} | fields)


@every_page
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

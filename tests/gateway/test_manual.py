"""docs/learning.md shows real commands, and what they really print."""

import doctest
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from faultlore_trainer.demo.plant import SHIFT, SHIFT_STEPS
from faultlore_trainer.demo.rig import simulate_schedule
from tests.conftest import FAULTLORE
from tests.gateway.support import part

PAGE = Path(__file__).parents[2] / "docs/learning.md"


def masked(output):
    """Without export ids, and the time and login of history entries."""
    return re.sub(r"(?m)\b[0-9a-f]{12}\b|^\S+Z  trainer( \(.*?\))?", "*", output)


def test_the_learning_loop_prints_what_the_page_shows(site, rig_plant, tmp_path):
    shutil.copytree(site.export, tmp_path / "export")
    shutil.copy(rig_plant.with_name("faults-full.csv"), tmp_path)
    site.feed(part(simulate_schedule(SHIFT_STEPS, SHIFT), 12_300, 13_200))
    session = "".join(re.findall(r"```console\n(.*?)```", PAGE.read_text(), re.DOTALL))
    examples = [example.split("\n", 1) for example in session.split("$ faultlore ")[1:]]
    assert len(examples) >= 10
    for command, shown in examples:
        arguments = shlex.split(command.replace("mqtt://localhost", site.url))
        done = subprocess.run(
            [*FAULTLORE, *arguments],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == shown.startswith("error:"), done.stdout
        checker = doctest.OutputChecker()
        assert checker.check_output(masked(shown), masked(done.stdout), doctest.ELLIPSIS), command

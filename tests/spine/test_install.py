"""The wheel, in an environment of its own outside the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support import wait_until

CHECKOUT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def test_the_plain_install_is_a_gateway_and_the_train_extra_completes_it(
    tmp_path, rig_export, rig_plant, broker, listen
):
    def faultlore(*args):
        command = [venv / "bin/faultlore", *args]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    venv, env = tmp_path / "venv", {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*PIP, "--python", venv, "install", "--no-compile", wheel], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    assert not {"torch", "pandas", "pyarrow", "onnx"} & {path.name for path in packages.iterdir()}

    for arguments in (["train", rig_plant, "--out", "x"], ["score", rig_export, "x"], ["demo"]):
        refused = faultlore(*arguments)
        assert refused.returncode == 1
        assert 'pip install ".[train]"' in refused.stderr
    for name in ("watch", "confirm", "undo", "pull", "deploy", "rollback", "keys", "check"):
        assert faultlore(name, "--help").returncode == 0

    statuses = listen("faultlore/demo-rig/status")
    run = [venv / "bin/faultlore", "run", rig_export, "--broker", broker.url, "--state", "state"]
    with subprocess.Popen(run, cwd=tmp_path, env=env) as gateway:
        try:
            wait_until(lambda: any(status["online"] for status in statuses.json()))
            sheet = rig_plant.with_name("faults-full.csv")
            taught = faultlore("teach", sheet, "--broker", broker.url, "--asset", "demo-rig", "-y")
            assert taught.returncode == 0, taught.stderr
        finally:
            gateway.terminate()

    # Lends this environment's torch and pandas, which would take a minute to install again.
    (packages / "extra.pth").write_text(sysconfig.get_path("purelib"))
    demo = faultlore("demo")
    assert demo.returncode == 0, demo.stderr
    assert "simulated" in demo.stdout

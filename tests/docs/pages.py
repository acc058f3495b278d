"""The docs' code blocks, and a shell that plays a page's transcript."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
DOCS_BROKER = "mqtt://localhost:1883"


def blocks(page):
    """Each fenced block's language, the file that it says it is, and its text."""
    return re.findall(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", page.read_text(), re.M | re.S)


def exchanges(transcript):
    """Each command, and what the page says that it prints."""
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M)


def play(page, folder, broker_url, **variables):
    """Yields each command, the output on the page, and the real output."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | variables | {"PATH": path}, "text": True}
    with ExitStack() as background:
        for language, file, text in blocks(page):
            if file:
                (folder / file).write_text(text)
            for command, shown in exchanges(text) if language == "console" else ():
                line = command.replace(DOCS_BROKER, broker_url)
                if line.endswith("&"):
                    shell = ["bash", "-c", f"exec {line.removesuffix('&')}"]
                    process = subprocess.Popen(shell, stderr=subprocess.PIPE, **options)
                    background.enter_context(process)
                    background.callback(process.terminate)
                    printed = process.stderr.readline()
                else:
                    done = subprocess.run(["bash", "-c", line], capture_output=True, **options)
                    assert done.returncode == 0, f"{command}\n{done.stderr}"
                    printed = done.stdout
                yield command, shown, printed.replace(broker_url, DOCS_BROKER)

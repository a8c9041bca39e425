"""An `ambient` command that runs this checkout, whatever the environment."""

import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def write_launcher(folder, prelude=""):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "ambient"
    path.write_text(f"""\
#!{sys.executable}
import os, sys
sys.path.insert(0, {str(CHECKOUT)!r})
os.environ["PYTHONPATH"] = sys.path[0]
{prelude}
from ambient_awareness.cli import main
main()
""")
    path.chmod(0o755)
    return path

"""python -m benchmarks.packages_confirm [NAME...], after benchmarks.packages has unpacked the packages."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ..package_list import PACKAGES

ROOT = Path(__file__).parents[2]
FOLDER = Path(os.environ.get("PACKAGES_FOLDER") or ROOT / "build" / "packages").resolve()
SCRIPTS = {
    path.stem[3:].replace("_", "-"): path.stem for path in sorted(Path(__file__).parent.glob("of_*.py"))
}


def is_confirmed(name):
    """Each package has its own process, since they need different releases of the same libraries."""
    if name not in SCRIPTS:
        sys.exit(f"There is no script for {name}. Choose from: {', '.join(SCRIPTS)}")
    unpacked = next(FOLDER.glob(f"{name.replace('-', '[-_]')}-{PACKAGES[name].version}"), None)
    if not unpacked:
        sys.exit(f"{name} is not in {FOLDER}. Run: python -m benchmarks.packages {name}")
    print(f"== {name}", flush=True)
    path = os.pathsep.join(map(str, (unpacked, FOLDER / "needs" / name, ROOT)))
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", f"{__package__}.{SCRIPTS[name]}"]
        variables = {**os.environ, "PYTHONPATH": path, "HOME": home}
        return subprocess.run(command, cwd=home, env=variables, check=False).returncode == 0


if unconfirmed := [name for name in sys.argv[1:] or SCRIPTS if not is_confirmed(name)]:
    sys.exit(f"Not everything was confirmed in: {', '.join(unconfirmed)}")

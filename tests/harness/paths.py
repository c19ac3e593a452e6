"""Where things are. The environment variable BUILD picks the build folder, as it does for make."""

import os
import platform
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
TRACER = BUILD / "ptr-trace"
SAMPLES = ROOT / "samples"
E2E = ROOT / "tests" / "e2e"
CASES = E2E / "cases"
PROGRAMS = E2E / "programs"

# The name of the architecture's folders. A board's kernel may call it something else.
MACHINE = os.environ.get("MACHINE", platform.machine())

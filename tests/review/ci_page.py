"""docs/ci.md and its examples."""

import re

from . import ROOT

PAGE = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
ONE_JOB, SHARDS, GITLAB = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
ONE_COMMAND, OTHER_LANGUAGES = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)

"""The workflow in the README, and the examples of docs/ci.md and docs/other-runners.md."""

import re

from . import ROOT

PAGE = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
ONE_JOB, SHARDS, GITLAB = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
OTHER_RUNNERS = (ROOT / "docs/other-runners.md").read_text(encoding="utf-8")
ONE_COMMAND, AT_RELEASE, OTHER_LANGUAGES = re.findall(r"```sh\n(.*?)```", PAGE + OTHER_RUNNERS, re.DOTALL)
(FIRST_JOB,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)

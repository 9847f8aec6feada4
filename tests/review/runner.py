"""Enough of GitHub's runner to run real steps on a pull request. What it does not know, it refuses."""

import fnmatch
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import yaml

from . import ROOT

VENDORED = ".vendor/pytest-storage-invariants"


def shell_environment():
    """The environment of a job that has installed the plugin, free of any CI that runs these tests."""
    foreign = ("GITHUB_", "GIT_", "INPUT_", "PYTEST_", "RUNNER_", "CI_", "MAKE")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "PYTEST_ADDOPTS": "-p no:hypothesispytest -p no:pytest-testmon",  # They are slow to load.
    }


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.org", *arguments]
    done = subprocess.run(command, cwd=folder, env=shell_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Annotation(NamedTuple):
    severity: str
    properties: dict
    message: str


class Job:
    """One job on the pull request whose merge commit `origin` holds. With no `base`, on a push of it."""

    def __init__(self, origin, *, base="main", labels=(), artifacts=None, context=None):
        self.origin = origin
        self.temp = Path(tempfile.mkdtemp(prefix="runner temp ", dir=origin.parent))
        self.workspace = self.temp / "work space"
        self.workspace.mkdir()
        self.labels = labels
        self.environment = {}
        self.code_scanning = {}
        self.artifacts = {} if artifacts is None else artifacts
        self.context = {"github.base_ref": base, "github.job": "job", "strategy.job-index": "0"}
        self.context |= {"github.event_name": "pull_request", "github.event.merge_group.base_sha": ""}
        self.context |= {"github.run_id": "1", "github.run_attempt": "1"}
        self.context |= context or {}
        self.passed, self.log, self.summary = True, "", ""

    def run(self, steps, context=None, action_path=""):
        context = self.context | (context or {})
        for step in steps:
            if not (self._evaluate(step["if"], context) if "if" in step else self.passed):
                continue
            if "run" in step:
                self._shell(step, context, action_path)
            else:
                self._use(step["uses"], self._filled(step.get("with", {}), context))
        return self

    @property
    def annotations(self):
        found, resume = [], None
        for line in self.log.splitlines():
            command = re.fullmatch(r"\s*::([\w-]+) ?(.*?)::(.*)", line)
            if command and resume:
                resume = None if command[1] == resume else resume
            elif command and command[1] == "stop-commands":
                resume = command[3]
            elif command:
                pairs = (pair.split("=", 1) for pair in command[2].split(",") if pair)
                found.append(Annotation(command[1], {k: unquote(v) for k, v in pairs}, unquote(command[3])))
        return found

    def _shell(self, step, context, action_path):
        assert "${{" not in step["run"], "a value must reach the shell through env"
        if step["run"] == f"pip install ./{VENDORED}":
            return  # These tests run where it is installed already.
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        own = {"RUNNER_TEMP": self.temp, "GITHUB_ACTION_PATH": action_path, **files}
        own |= {"GITHUB_WORKSPACE": self.workspace, **self.environment}
        own["GITHUB_EVENT_NAME"] = context["github.event_name"]
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / self._fill(step.get("working-directory", "."), context),
            env=shell_environment() | own | self._filled(step.get("env", {}), context),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.passed &= done.returncode == 0
        self.log += done.stdout
        self.summary += files["GITHUB_STEP_SUMMARY"].read_text(encoding="utf-8")
        for line in files["GITHUB_OUTPUT"].read_text(encoding="utf-8").splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value

    def _use(self, action, inputs):
        name = action.partition("@")[0]
        if name.startswith(f"./{VENDORED}/"):
            self._composite(ROOT / name.removeprefix(f"./{VENDORED}/"), inputs)
        elif name == "actions/checkout":
            self._check_out(whole=inputs.get("fetch-depth") == "0")
        elif name == "actions/upload-artifact":
            assert inputs["name"] not in self.artifacts
            files = (self.workspace / inputs["path"]).iterdir()
            self.artifacts[inputs["name"]] = {file.name: file for file in files}
        elif name in ("actions/cache/restore", "actions/cache/save"):
            assert inputs["path"].endswith("/.pytest_cache/d/storage-invariants")
        elif name == "github/codeql-action/upload-sarif":
            self.code_scanning[inputs["category"]] = Path(inputs["sarif_file"]).read_text()
        elif name == "actions/download-artifact":
            assert inputs["merge-multiple"] == "true"
            (self.workspace / inputs["path"]).mkdir()
            for artifact in fnmatch.filter(self.artifacts, inputs["pattern"]):
                for file in self.artifacts[artifact].values():
                    shutil.copy(file, self.workspace / inputs["path"])
        else:
            assert name == "actions/setup-python"

    def _composite(self, folder, inputs):
        action = yaml.safe_load((folder / "action.yml").read_text())
        defaults = {name: declared["default"] for name, declared in action["inputs"].items()}
        assert inputs.keys() <= defaults.keys()
        inputs = self._filled(defaults, self.context) | inputs
        self.run(action["runs"]["steps"], {f"inputs.{name}": value for name, value in inputs.items()}, folder)

    def _check_out(self, *, whole):
        git(self.workspace, "init")
        git(self.workspace, "remote", "add", "origin", self.origin.as_uri())
        extent = "+refs/heads/*:refs/remotes/origin/*" if whole else "--depth=1"
        git(self.workspace, "fetch", "origin", extent, "+refs/pull/1/merge:refs/remotes/pull/1/merge")
        git(self.workspace, "checkout", "refs/remotes/pull/1/merge")

    def _filled(self, mapping, context):
        return {name: self._fill(value, context) for name, value in mapping.items()}

    def _fill(self, value, context):
        return re.sub(r"\$\{\{.*?\}\}", lambda match: _text(self._evaluate(match[0], context)), _text(value))

    def _evaluate(self, expression, context):
        expression = expression.removeprefix("${{").removesuffix("}}").strip()
        if "&&" in expression:
            return all(self._evaluate(part, context) for part in expression.split("&&"))
        if "||" in expression:
            values = [self._evaluate(part, context) for part in expression.split("||")]
            return next(filter(None, values), values[-1])
        if expression in ("always()", "!cancelled()"):
            return True
        if expression.endswith(" != ''"):
            return self._evaluate(expression.removesuffix(" != ''"), context) != ""
        if equal := re.fullmatch(r"([\w.]+) == '(.*)'", expression):
            return context[equal[1]] == equal[2]
        if label := re.fullmatch(r"contains\(github.event.pull_request.labels.\*.name, '(.*)'\)", expression):
            return label[1] in self.labels
        return context.get(expression, "") if expression.startswith("steps.") else context[expression]


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)

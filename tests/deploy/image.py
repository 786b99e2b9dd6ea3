"""The Dockerfile's steps, run in a folder in place of a container."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.deploy.programs import ROOT

DOCKERFILE = ROOT / "docker" / "Dockerfile"
INSTALLED = "/opt/stream-al"


class Image:
    def __init__(self, folder):
        self.folder, self.env, self.settings = folder, {}, {}
        (folder / "src").mkdir()
        for line in DOCKERFILE.read_text().replace("\\\n", "").splitlines():
            instruction, _, rest = line.replace(INSTALLED, str(folder / "venv")).partition(" ")
            if instruction == "COPY" and not rest.startswith("--from"):
                self._copy(*rest.split())
            elif instruction == "RUN":
                self._run(rest)
            elif instruction == "ENV":
                name, _, value = shlex.split(rest)[0].partition("=")
                self.env[name] = value.replace("$PATH", os.defpath)
            else:
                self.settings[instruction] = rest
        shutil.rmtree(folder / "src")  # The second stage lacks it.
        self.entrypoint = json.loads(self.settings["ENTRYPOINT"])
        self.health_check = json.loads(self.settings["HEALTHCHECK"].partition(" CMD ")[2])

    def environment(self, port, given):
        """A container's variables, but for listening on loopback, at a port that is free."""
        env = self.env | given
        assert (env["STREAM_AL_HOST"], env["STREAM_AL_PORT"]) == ("0.0.0.0", self.settings["EXPOSE"])
        return env | {"STREAM_AL_HOST": "127.0.0.1", "STREAM_AL_PORT": str(port)}

    def _copy(self, *paths):
        *sources, target = paths
        for source in sources:
            assert f"!{source}" in (ROOT / ".dockerignore").read_text().split()
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, self.folder / "src" / target)

    def _run(self, script):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        # Compiling every module of every library would take longer than all the tests that use them.
        env = os.environ | {"PATH": path, "PIP_COMPILE": "false"}
        subprocess.run(script, shell=True, check=True, cwd=self.folder / "src", env=env, timeout=600)

"""The outside programs that check the deployment files."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import yaml

from tests.tools import eventually, find

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm" / "stream-al"
EVERY_OPTION = Path(__file__).with_name("every-option.yaml")


def run(program, *arguments, fails=False, **options):
    """Returns the output or, of a run that must fail, the errors."""
    command = [find(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stderr if fails else done.stdout


def render(*flags, chart=CHART):
    """The chart's objects, by kind and component."""
    text = run("helm", "template", "stream-al", chart, "--namespace=plant", *flags)
    objects = filter(None, yaml.safe_load_all(text))
    return {(o["kind"], o["metadata"]["labels"]["app.kubernetes.io/component"]): o for o in objects}


@contextmanager
def running(command, log, env=os.environ):
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, env=env, cwd=log.parent)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        print(f"{log.name}: {log.read_text()[-3000:]}")


def get(port, path, token=None, **params):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        url = f"http://127.0.0.1:{port}{path}"
        return httpx.get(url, params=params, headers=headers, trust_env=False, timeout=30)
    except httpx.TransportError:
        return httpx.Response(599)


def wait_until_well(port, path):
    eventually(lambda: get(port, path).status_code == 200, 120)

"""The compose file's services as plain processes, with only their paths and addresses changed."""

import json
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from scripts.broker import Cluster, free_ports, missing_tools
from tests.deploy.image import DOCKERFILE
from tests.deploy.programs import ROOT, find, get, render, run, running, wait_until_well
from tests.tools import eventually, need

DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/stream-al.json").read_text())
QUERIES = [(p["title"], target["expr"]) for p in DASHBOARD["panels"] for target in p.get("targets", [])]
HURRY = {"line-1": ["--speed=1000", "--oracle-delay=0"], "line-2": ["--speed=1000"]}


@pytest.fixture(scope="module")
def services():
    config = run("docker-compose", "--file", ROOT / "docker/compose.yaml", "config", "--format=json")
    return json.loads(config)["services"]


@pytest.fixture(scope="module")
def ports(services, request, tmp_path_factory):
    """Starts all but Grafana. Each service's port is under its name."""
    need(missing_tools())
    prometheus, image = find("prometheus"), request.getfixturevalue("image")
    folder = tmp_path_factory.mktemp("compose")
    names = [*services, "19092", "9092", "9093"]
    ports = dict(zip(names, free_ports(len(names)), strict=True))

    def local(text):
        text = re.sub(r"(kafka|127\.0\.0\.1|(?<=//)):(\d+)", lambda m: f"127.0.0.1:{ports[m[2]]}", text)
        return re.sub(r"/etc/|/var/lib/", f"{folder}/", text.replace("service:8000", address("service")))

    def address(name):
        return f"127.0.0.1:{ports[name]}"

    def mount(source, target):
        Path(local(target)).parent.mkdir(exist_ok=True)
        Path(local(target)).write_text(local(source.read_text()).replace(": 15s", ": 500ms"))

    variables = services["kafka"]["environment"].items()
    settings = {name.removeprefix("KAFKA_").lower().replace("_", "."): local(v) for name, v in variables}
    kafka = Cluster(folder / "kafka", [ports["19092"]], settings)
    with ExitStack() as stack:
        stack.callback(kafka.kill)
        kafka.start()
        for name in (name for name, service in services.items() if "build" in service):
            (volume,) = (each for each in services[name]["volumes"] if each["type"] == "bind")
            mount(Path(volume["source"]), volume["target"])
            command = [*image.entrypoint, *map(local, services[name]["command"]), *HURRY.get(name, [])]
            env = image.environment(ports[name], services[name].get("environment", {}))
            stack.enter_context(running(command, folder / f"{name}.log", env))
        (volume,) = services["prometheus"]["volumes"]
        for file in Path(volume["source"]).iterdir():
            mount(file, f"{volume['target']}/{file.name}")
        config = local("--config.file=/etc/prometheus/prometheus.yml")
        command = [prometheus, config, f"--web.listen-address={address('prometheus')}"]
        stack.enter_context(running(command, folder / "prometheus.log"))
        for name, path in {"service": "/readyz", "console": "/readyz", "prometheus": "/-/ready"}.items():
            wait_until_well(ports[name], path)
        yield ports


def query(ports, expression, stream=".*"):
    """The series that have a number, with the variables filled in as Grafana would."""
    for name, value in {"$job": "stream-al", "$stream": stream, "$__rate_interval": "1m"}.items():
        expression = expression.replace(name, value)
    answer = get(ports["prometheus"], "/api/v1/query", query=expression).json()
    assert answer["status"] == "success", answer
    return [series["metric"] for series in answer["data"]["result"] if series["value"][1] != "NaN"]


def test_hadolint_finds_nothing():
    run("hadolint", "--failure-threshold=style", DOCKERFILE)


def test_nothing_is_published_beyond_loopback(services):
    assert {port["host_ip"] for s in services.values() for port in s.get("ports", [])} == {"127.0.0.1"}


def test_grafana_is_pointed_at_prometheus_and_the_dashboard(services):
    mounts = {volume["target"]: Path(volume["source"]) for volume in services["grafana"]["volumes"]}
    sources, boards = (
        yaml.safe_load(next(mounts["/etc/grafana/provisioning"].glob(f"{kind}/*.yml")).read_text())
        for kind in ("datasources", "dashboards")
    )
    (port,) = services["prometheus"]["ports"]
    assert sources["datasources"][0]["url"] == f"http://prometheus:{port['target']}"
    assert (mounts[boards["providers"][0]["options"]["path"]] / "stream-al.json").exists()


def test_every_panel_gets_data_and_follows_the_line_selector(ports):
    eventually(lambda: query(ports, 'increase(stream_al_label_delay_seconds_count{stream="line-1"}[1m]) > 0'))
    for title, expression in QUERIES:
        series = eventually(lambda expression=expression: query(ports, expression, "line-1"))
        assert {labels.get("stream") for labels in series} == {
            "line-1" if "$stream" in expression else None
        }, title


def test_the_selectors_offer_the_job_and_both_lines(ports):
    def offered():
        variables = [v for v in DASHBOARD["templating"]["list"] if v["type"] == "query"]
        calls = [re.fullmatch(r"label_values\((.+), (\w+)\)", v["query"]).groups() for v in variables]
        return {label: {series[label] for series in query(ports, metric)} for metric, label in calls}

    eventually(lambda: offered() == {"job": {"stream-al"}, "stream": {"line-1", "line-2"}})


def test_the_live_metrics_pass_promtool_and_raise_no_warning(ports):
    eventually(lambda: query(ports, "stream_al_labelled_cases >= 10"))
    run("promtool", "check", "metrics", input=get(ports["service"], "/metrics").text)
    groups = get(ports["prometheus"], "/api/v1/rules").json()["data"]["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
    assert not query(ports, 'ALERTS{alertstate="firing", severity!="info"}')


def test_the_charts_scaling_query_gets_one_number(ports):
    flags = "serviceMonitor.enabled=true,autoscaling.enabled=true,autoscaling.prometheusUrl=http://prometheus"
    (trigger,) = render("--set", flags)["ScaledObject", "lag"]["spec"]["triggers"]
    expression = trigger["metadata"]["query"].replace("plant/stream-al", "stream-al")
    assert eventually(lambda: query(ports, expression)) == [{}]


def test_the_console_serves_its_page_and_shows_requests_for_the_token_alone(services, ports):
    port, token = ports["console"], services["console"]["environment"]["STREAM_AL_CONSOLE_TOKEN"]
    eventually(lambda: "line-2" in get(port, "/api/requests", token).text)
    assert get(port, "/api/requests").status_code == 401
    files = re.findall(r'(?:src|href)="([^"#]+\.(?:js|css))"', get(port, "/").text)
    assert {get(port, f"/{file.lstrip('/')}").status_code for file in files} == {200}


def test_the_health_check_tells_a_running_command_from_none(image, ports):
    def status(name):
        env = image.environment(ports[name], {"http_proxy": f"http://127.0.0.1:{ports['grafana']}"})
        return subprocess.run(image.health_check, env=env, capture_output=True, timeout=60).returncode

    assert [status("service"), status("console"), status("grafana")] == [0, 0, 1]

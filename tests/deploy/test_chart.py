import json
import re
import tomllib

import pytest
import yaml

from tests.deploy.programs import CHART, EVERY_OPTION, ROOT, render, run

EVERYTHING = ("--values", EVERY_OPTION)


def pod(objects, component):
    return objects["Deployment", component]["spec"]["template"]


@pytest.mark.parametrize("flags", [(), EVERYTHING])
def test_helm_lint_finds_nothing(flags):
    run("helm", "lint", "--strict", CHART, *flags)


def test_the_chart_names_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert pod(render(), "service")["spec"]["containers"][0]["image"] == f"stream-al:{version}"


def test_by_default_pods_cannot_write_and_get_nothing_of_the_cluster():
    objects = render()
    for spec in (pod(objects, component)["spec"] for component in ("service", "console")):
        assert spec["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
        assert (spec["enableServiceLinks"], spec["automountServiceAccountToken"]) == (False, False)
    assert "stream-al-token" in str(pod(objects, "console"))
    assert "stream-al-token" not in str(pod(objects, "service"))


def test_suggestions_are_hidden_unless_the_values_say_otherwise():
    assert "--no-hide-suggestions" not in str(pod(render(), "console"))
    assert "--no-hide-suggestions" in str(pod(render("--set", "console.hideSuggestions=false"), "console"))


def test_the_history_needs_no_storage_class_unless_it_is_to_outlast_its_pod():
    def volume(objects):
        return next(each for each in pod(objects, "console")["spec"]["volumes"] if each["name"] == "history")

    assert volume(render())["emptyDir"] == volume(render("--set", "console.history=null"))["emptyDir"] == {}
    objects = render("--set", "console.history.persistent=true")
    claim = objects["PersistentVolumeClaim", "history"]["metadata"]["name"]
    assert volume(objects)["persistentVolumeClaim"] == {"claimName": claim}


def test_pods_restart_for_a_new_config_and_not_otherwise():
    first, same, other = render(), render(), render("--set", "config=seed = 1")
    for component in ("service", "console"):
        assert pod(first, component) == pod(same, component) != pod(other, component)


@pytest.mark.parametrize(
    "choice", ["existingSecret=mine", "behindProxy=true,console.allowAnyPod=true", "enabled=false"]
)
def test_no_token_is_made_where_none_is_needed(choice):
    assert "stream-al-token" not in str(render("--set", f"console.{choice}"))


def test_a_network_policy_without_peers_admits_nobody_and_lets_kafka_be_reached():
    values = {
        "networkPolicy": {"enabled": True, "metricsFrom": []},
        "kafka": {"bootstrapServers": "a:1,[::1]:2"},
    }
    policy = render("--set-json", json.dumps(values))["NetworkPolicy", "service"]["spec"]
    assert "Ingress" in policy["policyTypes"]
    assert "ingress" not in policy
    assert {port["port"] for rule in policy["egress"] for port in rule["ports"]} == {53, 1, 2}


@pytest.mark.parametrize(
    ("config", "value", "brokers"),
    [
        ("# bootstrap_servers = 'old:1'", "", "kafka:9092"),
        ('bootstrap_servers = ["kafka:9092"]', "", "kafka:9092"),
        ('bootstrap_servers = "a:1"', "b:2", "b:2"),
    ],
)
def test_only_a_value_that_is_given_outranks_the_brokers_of_the_config(config, value, brokers):
    values = {"config": config, "networkPolicy": {"enabled": True}}
    objects = render(
        "--set-json", json.dumps(values | ({"kafka": {"bootstrapServers": value}} if value else {}))
    )
    variables = pod(objects, "service")["spec"]["containers"][0]["env"]
    assert {"name": "STREAM_AL_BOOTSTRAP_SERVERS", "value": brokers} in variables
    ports = objects["NetworkPolicy", "service"]["spec"]["egress"][1]["ports"]
    assert [str(each["port"]) for each in ports] == [each.split(":")[-1] for each in brokers.split(",")]


ADDRESSES = """
# schema_registry_url = "http://old.example:1"
schema-registry-url = [
    "https://registry.example:8081/apis", # Not http://old.example:2
    'http://[::1]',
]
oauth_token_url = "https://sign-in.example/token"
oauth_scope = "https://scope.example:3"
"""
FROM_A_VARIABLE = [{"name": "STREAM_AL_SCHEMA_REGISTRY_URL", "value": "http://a:81,http://b:82"}]


@pytest.mark.parametrize(
    ("values", "policy", "service", "console"),
    [
        ({"config": ADDRESSES}, {}, {8081, 80, 443}, {443}),
        ({"service": {"extraEnv": FROM_A_VARIABLE}}, {}, {81, 82}, set()),
        ({"config": ADDRESSES}, {"httpEgress": [{"ports": [{"port": 7}]}]}, {7}, {7}),
    ],
)
def test_a_network_policy_lets_the_registry_and_the_sign_in_be_reached(values, policy, service, console):
    objects = render("--set-json", json.dumps(values | {"networkPolicy": policy | {"enabled": True}}))
    for component, expected in (("service", service), ("console", console)):
        rules = objects["NetworkPolicy", component]["spec"]["egress"]
        assert {port["port"] for rule in rules for port in rule["ports"]} == {53, 9092} | expected


def test_a_proxy_behind_a_network_policy_and_plain_http_that_is_meant_are_accepted():
    values = "console.behindProxy=true,networkPolicy.enabled=true"
    objects = render(
        "--set", values, "--set", "ingress.enabled=true,ingress.host=a,ingress.allowPlainHttp=true"
    )
    assert "tls" not in objects["Ingress", "console"]["spec"]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ("replicas=3", "replicas"),
        ("kafka.bootstrapServers=kafka", "bootstrapServers"),
        ("config=bootstrap_servers = 'a:1' # Not 'kafka:9092'", "kafka.bootstrapServers"),
        ("config=bootstrap-servers = [", "kafka.bootstrapServers"),
        ("kafka.sasl.enabled=true,kafka.sasl.username=plant", "kafka.sasl.existingSecret"),
        ("kafka.sasl.enabled=true,kafka.sasl.existingSecret=user", "kafka.sasl.username"),
        ("kafka.tls.caSecret=ca", "kafka.tls.enabled"),
        ("console.history.persistent=true,console.replicas=2", "console.replicas=1"),
        ("ingress.enabled=true,ingress.tlsSecret=tls", "ingress.host"),
        ("ingress.enabled=true,ingress.host=labels.example", "ingress.allowPlainHttp"),
        ("console.behindProxy=true", "networkPolicy.enabled"),
        (
            "networkPolicy.enabled=true,service.extraEnv[0].name=STREAM_AL_OAUTH_TOKEN_URL,"
            "service.extraEnv[0].valueFrom.secretKeyRef.key=url",
            "networkPolicy.httpEgress",
        ),
        ("prometheusRule.enabled=true", "serviceMonitor.enabled"),
        ("autoscaling.enabled=true,serviceMonitor.enabled=true", "autoscaling.prometheusUrl"),
    ],
)
def test_wrong_values_are_refused_by_name(values, named):
    assert named in run("helm", "template", CHART, "--set", values, fails=True)


def test_the_packaged_chart_has_the_dashboard_and_the_rules_for_its_own_series(tmp_path):
    run("helm", "package", CHART, "--destination", tmp_path)
    objects = render(*EVERYTHING, chart=next(tmp_path.glob("*.tgz")))
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/stream-al.json").read_text())
    assert json.loads(objects["ConfigMap", "dashboard"]["data"]["stream-al.json"]) == dashboard

    (relabeling,) = objects["ServiceMonitor", "service"]["spec"]["endpoints"][0]["relabelings"]
    own = f'{{namespace="plant",job="{relabeling["replacement"]}"}}'
    rules = objects["PrometheusRule", "alerts"]["spec"]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
    run("promtool", "check", "rules", tmp_path / "rules.yml")
    alerts = [rule for group in rules["groups"] for rule in group["rules"]]
    assert len(alerts) == (ROOT / "deploy/prometheus/alerts.yml").read_text().count("- alert:")
    for alert in alerts:
        assert set(re.findall(r"\b(?:up|stream_al_\w+)(\{.*?\})?", alert["expr"])) == {own}
        assert (
            alert["annotations"]["runbook_url"] == f"https://wiki.example/stream-al#{alert['alert'].lower()}"
        )


def test_the_autoscaler_alone_sets_the_services_replicas():
    objects = render(*EVERYTHING)
    service, scaler = objects["Deployment", "service"], objects["ScaledObject", "lag"]["spec"]
    assert "replicas" not in service["spec"]
    assert scaler["scaleTargetRef"]["name"] == service["metadata"]["name"]
    assert scaler["triggers"][0]["metadata"]["threshold"] == "2000000"
    assert scaler["triggers"][0]["metadata"]["ignoreNullValues"] == "false"

import re
from pathlib import Path

import yaml

from stream_al.metrics import Metrics
from tests.deploy.programs import ROOT, run

RULES = ROOT / "deploy" / "prometheus" / "alerts.yml"
SCENARIOS = Path(__file__).with_name("alerts.test.yml")
ALERTS = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def test_alerts_fire_when_they_should_and_only_then():
    run("promtool", "test", "rules", SCENARIOS)
    fired = re.findall(r'alertname="(\w+)"', SCENARIOS.read_text())
    assert set(fired) == {alert["alert"] for alert in ALERTS}


def test_the_scrape_settings_are_valid_and_load_the_rules():
    assert f"{len(ALERTS)} rules found" in run(
        "promtool", "check", "config", RULES.with_name("prometheus.yml")
    )


def test_each_alert_links_to_its_paragraph():
    for alert in ALERTS:
        page, anchor = alert["annotations"]["runbook_url"].split("#")
        assert anchor == alert["alert"].lower()
        assert f"### {alert['alert']}" in (ROOT / page).read_text().splitlines()


def test_every_metric_is_documented_and_the_rules_use_no_other():
    families = Metrics().registry.collect()
    served = {f.name + "_total" * (f.type == "counter") for f in families if f.name.startswith("stream_al_")}
    first_cells = re.findall(r"^- (`stream_al_[^:]*)", (ROOT / "docs/reference/metrics.md").read_text(), re.M)
    assert set(re.findall(r"stream_al_\w+", " ".join(first_cells))) == served
    assert set(re.findall(r"stream_al_\w+", RULES.read_text())) <= served

import re

from support import ROOT
from support.tools import output

RULES = ROOT / "docker" / "alerts.yaml"


def test_the_rules_are_valid():
    assert "SUCCESS" in output("promtool", "check", "rules", RULES)


def test_the_alerts_fire_when_they_should_and_only_then():
    assert "SUCCESS" in output("promtool", "test", "rules", ROOT / "tests" / "deploy" / "alert_cases.yaml")


def test_the_rules_use_metrics_that_the_server_has(digits):
    used = {
        re.sub("_(sum|count|bucket)$", "", name)
        for name in re.findall(r"(?<!:)mcdrop_\w+", RULES.read_text())
    }
    offered = set(re.findall(r"^# TYPE (\w+)", digits.get("/metrics").body.decode(), re.MULTILINE))
    assert used and used <= offered

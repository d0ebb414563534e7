import json
from pathlib import Path

from support import ROOT
from support.tools import output


def services(**variables):
    file = ROOT / "docker" / "compose.yaml"
    return json.loads(output("docker-compose", "-f", file, "config", "--format", "json", env=variables))[
        "services"
    ]


def test_haproxy_is_the_only_door_to_every_replica():
    replicas = services()
    haproxy = replicas.pop("haproxy")
    addresses = {value for name, value in haproxy["environment"].items() if name.startswith("REPLICA_")}
    assert addresses == {f"{name}:8080" for name in replicas}
    assert [port["host_ip"] for port in haproxy["ports"]] == ["127.0.0.1"]
    assert Path(haproxy["volumes"][0]["source"]).is_file()
    for replica in replicas.values():
        assert "ports" not in replica
        assert Path(replica["build"]["context"], replica["build"]["dockerfile"]).is_file()


def test_settings_pass_through_only_when_set(serve):
    settings = services(MCD_API_KEY="secret")["replica-1"]["environment"]
    settings = {name: value for name, value in settings.items() if value is not None}
    assert settings == {"MCD_API_KEY": "secret", "MCD_WATCH": "true"}
    assert serve(env=settings).get("/model").status == 401

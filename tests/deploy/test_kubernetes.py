"""Applies the manifests to a real API server on loopback. No node runs them."""

import json
import secrets
import subprocess

import pytest
from support import ROOT, wait_until
from support.tools import free_ports, output, running

MANIFESTS = ROOT / "docker" / "kubernetes"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    api_port, *etcd_ports = free_ports(3)
    clients, peers = (f"http://127.0.0.1:{port}" for port in etcd_ports)
    token, key, log = secrets.token_hex(), folder / "accounts.key", folder / "log"
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    output("openssl", "genrsa", "-out", key, 2048)
    etcd = [
        "etcd",
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
    ]
    api_server = [
        "kube-apiserver",
        f"--etcd-servers={clients}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={api_port}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder}/tokens.csv",
        "--service-account-issuer=https://localhost",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
    ]
    client = [
        "kubectl",
        "--kubeconfig=/dev/null",
        f"--cache-dir={folder}/cache",
        f"--server=https://127.0.0.1:{api_port}",
        f"--certificate-authority={folder}/apiserver.crt",
        f"--token={token}",
    ]

    with log.open("w") as file, running(*etcd, stderr=file), running(*api_server, stderr=file) as process:

        def ready():
            assert process.poll() is None, log.read_text()[-4000:]
            return subprocess.run([*client, "get", "--raw=/readyz"], capture_output=True).returncode == 0

        wait_until(ready, "the API server")
        yield lambda *arguments, **options: output(*client, *arguments, **options)


@pytest.fixture(scope="module", params=["base", "own-model"])
def applied(request, kubectl):
    """The objects that the API server stored, by kind, in a namespace of the strictest security level."""
    namespace = request.param
    kubectl("create", "namespace", namespace)
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    kubectl("-n", namespace, "create", "serviceaccount", "default")
    strictly = ["--validate=strict", "--warnings-as-errors"]
    stored = kubectl("-n", namespace, "apply", "-k", MANIFESTS / namespace, *strictly, "-o", "json")
    return {item["kind"]: item for item in json.loads(stored)["items"]}


def test_the_objects_refer_to_each_other(applied):
    deployment = applied["Deployment"]
    labels = deployment["spec"]["template"]["metadata"]["labels"]
    assert applied["Service"]["spec"]["selector"] == labels
    assert applied["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert (
        applied["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    )


def test_the_pod_is_admitted_as_restricted(applied, kubectl):
    deployment = applied["Deployment"]
    metadata = {"name": "pod", "namespace": deployment["metadata"]["namespace"]}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": deployment["spec"]["template"]["spec"],
    }
    kubectl("create", "--dry-run=server", "-f", "-", input=json.dumps(pod))
    del pod["spec"]["securityContext"]
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        kubectl("create", "--dry-run=server", "-f", "-", input=json.dumps(pod))


def test_the_container_suits_this_binary(applied, serve, mcdrop, tmp_path):
    (container,) = applied["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["image"] == ":".join(mcdrop("--version").stdout.split())

    (tmp_path / "keys").write_text("secret\n")
    mounted = {
        "/models/model.keras": ROOT / "config" / "default_model.onnx",
        "/secrets/keys": tmp_path / "keys",
    }
    server = serve(
        env={each["name"]: str(mounted.get(each["value"], each["value"])) for each in container["env"]}
    )
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server.get(container[probe]["httpGet"]["path"]).status == 200

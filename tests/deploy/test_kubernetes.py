"""The chart in a real API server, and its pods as plain processes. No kubelet runs."""

import base64
import re
import ssl
from contextlib import ExitStack, suppress

import httpx
import pytest

from scripts.broker import free_ports
from tests.deploy.programs import CHART, EVERY_OPTION, find, get, render, run, running, wait_until_well
from tests.tools import eventually, stream_al

PASSWORD = "only-for-this-test"
# Stand-ins for the operators' definitions: they take any fields.
CUSTOM_KINDS = {
    "ServiceMonitor": "monitoring.coreos.com/v1",
    "PrometheusRule": "monitoring.coreos.com/v1",
    "ScaledObject": "keda.sh/v1alpha1",
}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """The files of a certificate for loopback, and of its key."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    run("openssl", *request.split(), "-keyout", folder / "key.pem", "-out", folder / "cert.pem")
    return folder / "cert.pem", folder / "key.pem"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, certificate):
    """A client of the API server, and the flags that point helm at it."""
    folder, (cert, key), ports = tmp_path_factory.mktemp("kubernetes"), certificate, free_ports(3)
    store, peers, server = f"http://127.0.0.1:{ports[0]}", f"http://127.0.0.1:{ports[1]}", ports[2]
    (folder / "tokens.csv").write_text(f"{PASSWORD},admin,admin,system:masters\n")
    etcd = f"--listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peers}"
    etcd += f" --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"
    flags = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": server,
        "tls-cert-file": cert,
        "tls-private-key-file": key,
        "token-auth-file": "tokens.csv",
        "service-account-key-file": cert,
        "service-account-signing-key-file": key,
        "service-account-issuer": "test",
        "disable-admission-plugins": "ServiceAccount",  # No controller is here to make the default one.
    }
    url = f"https://127.0.0.1:{server}"
    headers, trust = {"Authorization": f"Bearer {PASSWORD}"}, ssl.create_default_context(cafile=cert)
    with (
        running([find("etcd"), *etcd.split()], folder / "etcd.log"),
        running([find("kube-apiserver"), *(f"--{k}={v}" for k, v in flags.items())], folder / "server.log"),
        httpx.Client(base_url=url, headers=headers, verify=trust, trust_env=False, timeout=60) as api,
    ):

        def ready():
            with suppress(httpx.TransportError):
                return api.get("/readyz").is_success

        eventually(ready, 120)
        for kind, version in CUSTOM_KINDS.items():
            define(api, kind, *version.split("/"))
        (folder / "kubeconfig").touch(0o600)  # Empty, so that helm knows of no other cluster.
        access = {"apiserver": url, "token": PASSWORD, "ca-file": cert}
        yield api, [f"--kubeconfig={folder}/kubeconfig", *(f"--kube-{k}={v}" for k, v in access.items())]


def create(api, path, body):
    response = api.post(path, json=body)
    assert response.status_code == 201, response.text


def define(api, kind, group, version):
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [
            {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        ],
    }
    definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    create(api, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    eventually(lambda: plural in api.get(f"/apis/{group}/{version}").text)


@pytest.mark.parametrize(
    ("namespace", "release", "values"),
    [("plain", "stream-al", []), ("full", "a" * 53, ["--values", EVERY_OPTION])],
)
def test_it_installs_under_the_strictest_pod_policy_and_keeps_its_token(cluster, namespace, release, values):
    api, access = cluster
    policy = {"pod-security.kubernetes.io/enforce": "restricted"}
    create(api, "/api/v1/namespaces", {"metadata": {"name": namespace, "labels": policy}})

    def install():
        run("helm", "upgrade", "--install", release, CHART, f"--namespace={namespace}", *access, *values)
        return api.get(f"/api/v1/namespaces/{namespace}/secrets/{release}-token").json()["data"]["token"]

    assert install() == install()
    deployments = api.get(f"/apis/apps/v1/namespaces/{namespace}/deployments").json()["items"]
    assert len(deployments) == 2
    for deployment in deployments:
        pod = {"metadata": {"generateName": "pod-"}, "spec": deployment["spec"]["template"]["spec"]}
        create(api, f"/api/v1/namespaces/{namespace}/pods", pod)


def start(stack, image, objects, component, secrets, folder):
    """Does a kubelet's part. Returns the port, once the probes pass."""
    spec = objects["Deployment", component]["spec"]["template"]["spec"]
    (container,), (port,) = spec["containers"], free_ports(1)
    config = objects["ConfigMap", "config"]
    volumes, folder = {volume["name"]: volume for volume in spec["volumes"]}, folder / component
    for mount in container["volumeMounts"]:
        volume = volumes[mount["name"]]
        files = (
            {config["metadata"]["name"]: config["data"]}[v["name"]] if (v := volume.get("configMap")) else {}
        )
        for source in volume.get("projected", {}).get("sources", []):
            secret = secrets[source["secret"]["name"]]
            files |= {item["path"]: secret[item["key"]] for item in source["secret"]["items"]}
        (place := folder / mount["mountPath"].lstrip("/")).mkdir(parents=True)
        for name, text in files.items():
            (place / name).write_text(text, "utf-8")
    env = {v["name"]: re.sub("^/(etc|var)/", rf"{folder}/\1/", v["value"]) for v in container["env"]}
    assert container["ports"] == [{"name": "http", "containerPort": int(image.settings["EXPOSE"])}]
    command = [*image.entrypoint, *container["args"]]
    stack.enter_context(running(command, folder / f"{component}.log", image.environment(port, env)))
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        wait_until_well(port, container[probe]["httpGet"]["path"])
    return port


def test_the_pods_work_with_sasl_tls_the_token_and_the_config(request, make_cluster, certificate, tmp_path):
    cert, key = (file.read_text() for file in certificate)
    (tmp_path / "store.pem").write_text(key + cert)
    address = f"127.0.0.1:{free_ports(1)[0]}"
    objects = render("--values", EVERY_OPTION, "--set", f"kafka.bootstrapServers={address}")
    login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_plant="{PASSWORD}";'
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": tmp_path / "store.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate[0],
        "listener.name.sasl_ssl.ssl.client.auth": "required",
        "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
    }
    token = base64.b64decode(objects["Secret", "token"]["data"]["token"]).decode()
    secrets = {
        "kafka-user": {"password": PASSWORD},
        "kafka-ca": {"ca.crt": cert},
        "kafka-client": {"tls.crt": cert, "tls.key": key},
        "stream-al-token": {"token": token},
    }
    image, kafka = request.getfixturevalue("image"), make_cluster(1, settings, [f"SASL_SSL://{address}"])
    with ExitStack() as stack:
        stack.callback(kafka.kill)
        kafka.start()
        service = start(stack, image, objects, "service", secrets, tmp_path)
        console = start(stack, image, objects, "console", secrets, tmp_path)
        line = ["--bootstrap-servers", kafka.servers, "--topic-prefix=plant", "--stream=Linie 7 {{ süd }}"]
        stream_al("simulate", *line, "--stops=8", "--speed=1e6")
        eventually(lambda: "süd" in get(console, "/api/requests", token).text)
        assert get(console, "/api/requests").status_code == 401
        eventually(lambda: 'budget="20/8h"' in get(service, "/metrics").text)


def test_the_console_starts_without_a_token_behind_a_proxy(request, broker, tmp_path):
    values = (
        "console.allowAnyPod=true,ingress.allowPlainHttp=true,"
        "console.behindProxy=true,ingress.enabled=true,ingress.host=labels.example,kafka.topicPrefix=proxied"
    )
    objects = render("--set", f"{values},kafka.bootstrapServers={broker}")
    with ExitStack() as stack:
        port = start(stack, request.getfixturevalue("image"), objects, "console", {}, tmp_path)
        assert get(port, "/api/requests").status_code == 200

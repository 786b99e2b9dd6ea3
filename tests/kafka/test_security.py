import shutil
import subprocess

import pytest

from scripts.broker import free_ports
from tests.tools import eventually, need, stream_al

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def secured(make_cluster, tmp_path_factory):
    """A broker with a listener for TLS with client certificates, one for SASL, and one for both."""
    need(None if shutil.which("openssl") else "TLS tests need openssl (apt-get install openssl)")
    folder = tmp_path_factory.mktemp("tls")
    cert, key, store = folder / "cert.pem", folder / "key.pem", folder / "store.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    store.write_text(key.read_text() + cert.read_text())
    ports = dict(zip(("SSL", "SASL_PLAINTEXT", "SASL_SSL"), free_ports(3), strict=True))
    modules = "org.apache.kafka.common.security"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": store,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": cert,
        "listener.name.ssl.ssl.client.auth": "required",
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_plant="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{modules}.scram.ScramLoginModule required;"
        ),
    }
    cluster = make_cluster(settings=settings, listeners=[f"{n}://127.0.0.1:{p}" for n, p in ports.items()])
    cluster.start()

    def flags(protocol):
        tls = ["--tls-ca-file", cert] if protocol.endswith("SSL") else []
        own = (
            ["--tls-cert-file", cert, "--tls-key-file", key]
            if protocol == "SSL"
            else ["--sasl-username", "plant"]
        )
        return [
            "--bootstrap-servers",
            f"127.0.0.1:{ports[protocol]}",
            "--security-protocol",
            protocol,
            *tls,
            *own,
        ]

    return cluster.servers, flags


@pytest.mark.parametrize("protocol", ["SSL", "SASL_PLAINTEXT", "SASL_SSL"])
def test_the_service_works_over(secured, make_plant, protocol):
    servers, flags = secured
    plant = make_plant(servers)
    del plant.flags[:2]
    if protocol == "SASL_SSL":
        plant.add_scram_user("plant", PASSWORD)
        (secret := plant.folder / "password").write_text(PASSWORD + "\n")
        service = plant.start(
            *flags(protocol), "--sasl-mechanism", "scram-sha-512", "--sasl-password-file", secret
        )
    else:
        service = plant.start(*flags(protocol), STREAM_AL_SASL_PASSWORD=PASSWORD)
    service.ready()
    plant.send("events", plant.rows(3))
    plant.wait_for("predictions", 3)
    service.stop()
    assert PASSWORD not in service.log_file.read_text()


def test_a_wrong_password_is_named_as_the_cause_and_never_shown(secured, make_plant):
    servers, flags = secured
    plant = make_plant(servers)
    del plant.flags[:2]
    service = plant.start(*flags("SASL_PLAINTEXT"), STREAM_AL_SASL_PASSWORD="wrong-pony")
    eventually(lambda: "password" in service.get("/readyz").text)
    assert "wrong-pony" not in service.log_file.read_text() + service.get("/readyz").text


def test_a_certificate_that_is_not_trusted_is_named_as_the_cause(secured):
    flags = secured[1]("SSL")
    assert "CERTIFICATE_VERIFY_FAILED" in stream_al("state", "list", *flags[:4], *flags[6:], status=2).stderr

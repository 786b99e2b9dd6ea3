import base64
import json
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from scripts.broker import free_ports
from tests.tools import eventually, need, stream_al

PASSWORD = "correct-horse-battery"
OAUTH = "--sasl-mechanism", "OAUTHBEARER"


@pytest.fixture(scope="module")
def secured(make_cluster, tmp_path_factory):
    """A broker with a listener for TLS with client certificates, one for SASL, and one for both.

    It has an authoriser, which lets the user `limited` do only what a test grants.
    """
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
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_plant="{PASSWORD}" user_limited="{PASSWORD}";'
        ),
        # Kafka's own validator for tokens without a signature. It ends a session when its token expires.
        "listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config": (
            f"{modules}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
        ),
        "listener.name.sasl_plaintext.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:plant;User:CN=test",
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

    yield cluster.servers, flags
    cluster.kill()


def web_token(seconds, scope="kafka"):
    parts = {"alg": "none"}, {"sub": "plant", "scope": scope, "exp": time.time() + seconds}
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


@pytest.fixture
def token_endpoint():
    """Its address, and the tokens that it has given out. Each holds for ten seconds."""
    tokens = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            known = (
                self.headers["Authorization"]
                == "Basic " + base64.b64encode(f"plant:{PASSWORD}".encode()).decode()
            )
            granted = known and form == b"grant_type=client_credentials&scope=kafka"
            self.send_response(200 if granted else 401)
            self.end_headers()
            if granted:
                tokens.append(web_token(10))
                self.wfile.write(json.dumps({"access_token": tokens[-1], "expires_in": 10}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token", tokens
        server.shutdown()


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


def test_oauth_tokens_are_renewed_before_they_expire_and_never_shown(secured, make_plant, token_endpoint):
    (servers, flags), (url, tokens) = secured, token_endpoint
    plant = make_plant(servers)
    del plant.flags[:2]
    oauth = *flags("SASL_PLAINTEXT"), *OAUTH, "--oauth-token-url", url, "--oauth-scope", "kafka"
    service = plant.start(*oauth, "--oauth-extensions", "cluster=7", STREAM_AL_SASL_PASSWORD=PASSWORD).ready()
    expired = time.monotonic() + 11
    plant.send("events", plant.rows(3))
    eventually(lambda: time.monotonic() > expired)
    plant.send("events", plant.rows(3))
    plant.wait_for("predictions", 6)
    assert len(tokens) > 1
    assert not any(text in service.log_file.read_text() for text in (PASSWORD, *tokens))

    (wrong := plant.folder / "secret").write_text("wrong-pony")
    message = stream_al("state", "list", *oauth, "--sasl-password-file", wrong, status=2).stderr
    assert f"no token from {url}: status 401" in message


def test_an_oauth_token_can_come_from_a_file(secured, tmp_path):
    (file := tmp_path / "token").write_text(web_token(600) + "\n")
    command = "state", "list", *secured[1]("SASL_PLAINTEXT")[:4], *OAUTH, "--oauth-token-file", file
    assert "no service has run" in stream_al(*command, status=2).stderr
    file.write_text(web_token(600, scope="other"))
    assert "insufficient_scope" in stream_al(*command, status=2).stderr


def grant(plant, kind, name, pattern, *operations):
    resource = ResourceType[kind], name, ResourcePatternType[pattern]
    rights = [
        AclBinding(*resource, "User:limited", "*", AclOperation[operation], AclPermissionType.ALLOW)
        for operation in operations
    ]
    for granted in plant.admin.create_acls(rights).values():
        granted.result(60)


def test_the_documented_rights_are_enough_and_a_missing_one_is_named(secured, make_plant):
    servers, flags = secured
    plant = make_plant(servers)
    plant.create("plc", 1, prefix="other-")
    (config := plant.folder / "config.toml").write_text(f'[[sources]]\ntopic = "other-{plant.topic("plc")}"')
    (secret := plant.folder / "password").write_text(PASSWORD)
    plant.flags[:2] = *flags("SASL_PLAINTEXT")[:-1], "limited", "--sasl-password-file", secret

    grant(plant, "TOPIC", f"other-{plant.topic('plc')}", "LITERAL", "READ")
    grant(plant, "TOPIC", f"{plant.prefix}.", "PREFIXED", "READ", "WRITE", "DESCRIBE_CONFIGS", "CREATE")
    grant(plant, "GROUP", plant.prefix, "LITERAL", "READ")
    service = plant.start("--config", config)
    eventually(lambda: "TransactionalIdAuthorizationFailed" in service.get("/readyz").text)
    assert "rights needed" in service.log_file.read_text()
    grant(plant, "TRANSACTIONAL_ID", plant.topic("state"), "PREFIXED", "WRITE")
    service.ready()
    plant.send("plc", plant.rows(6), prefix="other-")
    plant.assert_exactly_once(0.3)
    assert "done" in plant.state("freeze", "oven").stdout
    plant.start_console().ready()


def test_settings_that_the_brokers_hide_are_logged_once(secured, make_plant):
    servers, flags = secured
    plant = make_plant(servers)
    (secret := plant.folder / "password").write_text(PASSWORD)
    plant.flags[:2] = *flags("SASL_PLAINTEXT")[:-1], "limited", "--sasl-password-file", secret
    for kind in "TOPIC", "GROUP", "TRANSACTIONAL_ID":
        grant(plant, kind, plant.prefix, "PREFIXED", "READ", "WRITE", "CREATE")
    service = plant.start_patched("from stream_al.kafka import session; session.TOPIC_CHECK_SECONDS = 0")
    service.ready()
    plant.send("events", plant.rows(2))
    plant.wait_for("predictions", 2)
    (warning,) = (entry["message"] for entry in service.log if "hide the settings" in entry["message"])
    assert plant.topic("verdicts") in warning


def test_a_quota_slows_the_service_and_is_no_outage(secured, make_plant):
    plant = make_plant(secured[0])
    service = plant.start("--session-timeout", 30).ready()
    plant.set_quota("request_percentage", 0.2)
    try:
        eventually(lambda: "a quota" in service.log_file.read_text())
        plant.send("events", plant.rows(6))
        plant.wait_for("predictions", 6)
        assert service.metric("reconnects_total") == 0
    finally:
        plant.set_quota("request_percentage", None)

"""Copies MQTT messages to a Kafka topic, byte for byte. docs/guides/formats.md says how to run it.

A message is acknowledged to MQTT only once Kafka has it. After any failure the bridge exits, to be restarted.
"""

import os
from urllib.parse import urlsplit

from kafka import KafkaProducer
from paho.mqtt.client import CallbackAPIVersion, Client

MQTT = urlsplit(os.environ["MQTT_URL"])
FILTER = os.environ.get("MQTT_FILTER", "spBv1.0/#")
TOPIC = os.environ["KAFKA_TOPIC"]

producer = KafkaProducer(bootstrap_servers=os.environ["KAFKA_SERVERS"].split(","), acks="all")


def key_of(topic):
    """One key for all of a Sparkplug edge node's messages keeps its births and data in order."""
    parts = topic.split("/")
    return f"{parts[1]}/{parts[3]}" if parts[0] == "spBv1.0" and len(parts) > 3 else topic


def on_connect(client, _data, _flags, reason, _properties):
    if reason.is_failure:
        raise SystemExit(f"MQTT refused the connection: {reason}")
    client.subscribe(FILTER, qos=1)


def on_subscribe(_client, _data, _id, reasons, _properties):
    if reasons[0].is_failure:
        raise SystemExit(f"MQTT refused the subscription to {FILTER}: {reasons[0]}")
    print(f"copying {FILTER} to {TOPIC}", flush=True)


def on_message(client, _data, message):
    headers = [("mqtt.topic", message.topic.encode())]
    producer.send(TOPIC, message.payload, key_of(message.topic).encode(), headers).get(60)
    client.ack(message.mid, message.qos)


# With a lasting session, the MQTT broker keeps messages for the bridge while it is away.
client = Client(CallbackAPIVersion.VERSION2, f"bridge-{TOPIC}", clean_session=False, manual_ack=True)
client.on_connect, client.on_subscribe, client.on_message = on_connect, on_subscribe, on_message
if "MQTT_USERNAME" in os.environ:
    client.username_pw_set(os.environ["MQTT_USERNAME"], os.environ.get("MQTT_PASSWORD"))
if MQTT.scheme == "mqtts":
    client.tls_set(os.environ.get("MQTT_CA_FILE"))
client.connect(MQTT.hostname, MQTT.port or (8883 if MQTT.scheme == "mqtts" else 1883))
client.loop_forever()

"""The least that a kafka-python program can do with the events: read them and, with --write, answer each.

It gets the service's own fetch and batch settings, and decodes nothing.
"""

import argparse
import signal

from kafka import KafkaConsumer, KafkaProducer
from kafka.structs import OffsetAndMetadata
from prometheus_client import Counter, Gauge, start_http_server

from stream_al.kafka.clients.consumer import FETCHING
from stream_al.kafka.clients.producer import BATCH_BYTES, LARGEST_RECORD

parser = argparse.ArgumentParser()
parser.add_argument("--write", action="store_true")
for flag in ("--bootstrap-servers", "--topic-prefix", "--port"):
    parser.add_argument(flag)
args = parser.parse_args()
signal.signal(signal.SIGTERM, signal.default_int_handler)

handled, ready = Counter("stream_al_events", "Records handled."), Gauge("stream_al_ready", "1 in the group.")
start_http_server(int(args.port), "127.0.0.1")
servers, name = args.bootstrap_servers, args.topic_prefix
with KafkaConsumer(f"{name}.events", bootstrap_servers=servers, group_id=name, **FETCHING) as consumer:
    producer = KafkaProducer(
        bootstrap_servers=servers,
        transactional_id=name,
        batch_size=BATCH_BYTES,
        max_request_size=LARGEST_RECORD,
        retry_backoff_ms=5,
        linger_ms=1000,
        metrics_enabled=False,
    )
    producer.init_transactions()
    output = f"{args.topic_prefix}.predictions"
    while True:
        batches = consumer.poll(1000)
        ready.set(bool(consumer.assignment()))
        if batches and args.write:
            producer.begin_transaction()
            for records in batches.values():
                for record in records:
                    start = record.value.index(b'"id"')
                    producer.send(
                        output, b"{%s}" % record.value[start : record.value.index(b",", start)], record.key
                    )
            producer.flush()
            offsets = {p: OffsetAndMetadata(records[-1].offset + 1, "", -1) for p, records in batches.items()}
            producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
            producer.commit_transaction()
        handled.inc(sum(map(len, batches.values())))

apiVersion: v2
name: stream-al
description: Active learning on Kafka streams, with its labelling console
type: application
version: 0.2.0
appVersion: 0.2.0

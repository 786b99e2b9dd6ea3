apiVersion: v2
name: stream-al
description: Active learning on Kafka streams, with its labelling console
type: application
version: 0.1.0
appVersion: 0.1.0

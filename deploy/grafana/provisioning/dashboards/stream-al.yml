apiVersion: 1
providers:
  - name: stream-al
    type: file
    options:
      path: /etc/grafana/dashboards

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alert rules select this job by its name.
  - job_name: stream-al
    static_configs:
      # Every instance of `stream-al run`, each under its own address.
      - targets: ["service:8000"]

global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: offermatch # the alerts and dashboards name it
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 10s

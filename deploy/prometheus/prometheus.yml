# Scrapes the workers of deploy/kubernetes from within their namespace.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: stream-reduct
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/prometheus/stream-reduct-token
    dns_sd_configs:
      - names: [stream-reduct]
        type: A
        port: 6066

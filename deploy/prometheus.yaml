# For a Prometheus in the namespace of deploy/kubernetes. See docs/deploying.md.
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: comity-gateway
    authorization:
      credentials_file: /etc/comity-metrics/token # from `comity token --metrics`
    kubernetes_sd_configs:
      - role: pod
        namespaces: {own_namespace: true}
        selectors:
          - {role: pod, label: "app.kubernetes.io/name=comity,app.kubernetes.io/component=gateway"}

  - job_name: comity
    kubernetes_sd_configs:
      - role: pod
        namespaces: {own_namespace: true}
        selectors:
          - {role: pod, label: "app.kubernetes.io/name=comity,app.kubernetes.io/component!=gateway"}

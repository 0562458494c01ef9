# comity's services, for a Kafka cluster that you already run. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - coordinator.yaml
  - resolver.yaml
  - gateway.yaml

images:
  - name: comity
    newTag: 0.1.0

configMapGenerator:
  - name: comity
    literals:
      - COMITY_KAFKA=kafka:9093
      - COMITY_NAMESPACE=comity
      - COMITY_TLS_CA_FILE=/etc/comity/ca.crt
      - COMITY_SASL_MECHANISM=SCRAM-SHA-512
      - COMITY_SASL_PASSWORD_FILE=/etc/comity/password
      # Probes come to the pod's address, not to its loopback.
      - COMITY_METRICS_HOST=0.0.0.0
      - COMITY_METRICS_PORT=9464

apiVersion: apps/v1
kind: Deployment
metadata:
  name: comity-coordinator
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: coordinator}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: coordinator}
      containers:
        - name: coordinator
          image: comity
          args: [coordinator]
          envFrom:
            - configMapRef: {name: comity}
          env:
            - name: COMITY_SASL_USERNAME
              valueFrom:
                secretKeyRef: {name: comity-coordinator, key: username}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kafka, mountPath: /etc/comity, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: kafka
          secret: {secretName: comity-coordinator, defaultMode: 288} # 0440
        - name: scratch
          emptyDir: {sizeLimit: 4Gi} # the index of closed ids
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: comity-coordinator
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: coordinator}

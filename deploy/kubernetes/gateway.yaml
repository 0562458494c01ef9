apiVersion: apps/v1
kind: Deployment
metadata:
  name: comity-gateway
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: gateway}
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
            matchLabels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: gateway}
      containers:
        - name: gateway
          image: comity
          args: [gateway]
          envFrom:
            - configMapRef: {name: comity}
          env:
            - name: COMITY_SASL_USERNAME
              valueFrom:
                secretKeyRef: {name: comity-gateway, key: username}
            - {name: COMITY_GATEWAY_HOST, value: 0.0.0.0}
            - {name: SQLITE_TMPDIR, value: /tmp}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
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
          secret: {secretName: comity-gateway, defaultMode: 288} # 0440
        - name: scratch
          emptyDir: {sizeLimit: 20Gi} # its copy of the journal
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: comity-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: comity, app.kubernetes.io/component: gateway}
---
# Plain HTTP, inside the cluster. Publish it only through an ingress that ends TLS.
apiVersion: v1
kind: Service
metadata:
  name: comity-gateway
spec:
  selector: {app.kubernetes.io/name: comity, app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 8080, targetPort: http}

# Headless, so that each agent balances its requests across the replicas.
apiVersion: v1
kind: Service
metadata:
  name: typehouse-gateway
spec:
  clusterIP: None
  selector: {app: typehouse-gateway}
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: otlp-http, port: 4318}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: typehouse-gateway
spec:
  serviceName: typehouse-gateway
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: typehouse-gateway}
  template:
    metadata:
      labels: {app: typehouse-gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: typehouse:0.1.0
          args: [--config=/etc/typehouse/gateway.yaml]
          env:
            - {name: GOMEMLIMIT, value: 1200MiB}
            - name: CLICKHOUSE_ADDR
              valueFrom: {secretKeyRef: {name: typehouse-clickhouse, key: endpoint}}
            - name: CLICKHOUSE_USER
              valueFrom: {secretKeyRef: {name: typehouse-clickhouse, key: username}}
            - name: CLICKHOUSE_PASSWORD
              valueFrom: {secretKeyRef: {name: typehouse-clickhouse, key: password}}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: metrics, containerPort: 8888}
            - {name: health, containerPort: 13133}
          startupProbe:
            httpGet: {path: /, port: health}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 2048Mi}
            limits: {memory: 2048Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: queue, mountPath: /var/lib/typehouse}
  volumeClaimTemplates:
    - metadata:
        name: queue
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}

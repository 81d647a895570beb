# Applications send to typehouse-agent:4317, which routes to the agent on their own node.
apiVersion: v1
kind: Service
metadata:
  name: typehouse-agent
spec:
  internalTrafficPolicy: Local
  selector: {app: typehouse-agent}
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: otlp-http, port: 4318}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: typehouse-agent
spec:
  selector:
    matchLabels: {app: typehouse-agent}
  template:
    metadata:
      labels: {app: typehouse-agent}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      # The queue is on the node so that it outlives the pod. fsGroup does not apply to a hostPath.
      volumes:
        - name: queue
          hostPath: {path: /var/lib/typehouse-agent, type: DirectoryOrCreate}
      initContainers:
        - name: own-queue
          image: busybox:1.37
          command: [chown, "65532:65532", /queue]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: queue, mountPath: /queue}
      containers:
        - name: collector
          image: typehouse:0.1.0
          args: [--config=/etc/typehouse/agent.yaml]
          env:
            - {name: GOMEMLIMIT, value: 320MiB}
            - {name: GATEWAY_ADDR, value: "dns:///typehouse-gateway:4317"}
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
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: queue, mountPath: /var/lib/typehouse}

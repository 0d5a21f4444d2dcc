apiVersion: apps/v1
kind: Deployment
metadata: {name: triton}
spec:
  replicas: 1
  selector:
    matchLabels: {app: triton}
  template:
    metadata:
      labels: {app: triton}
    spec:
      initContainers:
        - name: repository
          image: offermatch
          args: [triton-repository, --out, /srv/triton]
          envFrom: [{configMapRef: {name: offermatch}}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts: [{name: repository, mountPath: /srv/triton}, {name: tmp, mountPath: /tmp}]
      containers:
        - name: triton
          image: offermatch-triton
          ports: [{name: http, containerPort: 8000}, {name: grpc, containerPort: 8001}]
          startupProbe: {httpGet: {path: /v2/health/ready, port: http}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /v2/health/live, port: http}, periodSeconds: 20, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /v2/health/ready, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi} # for a GPU, add `nvidia.com/gpu: 1`
          volumeMounts:
            - {name: repository, mountPath: /srv/triton, readOnly: true}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: repository, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: triton}
spec:
  selector: {app: triton}
  ports: [{name: grpc, port: 8001}]

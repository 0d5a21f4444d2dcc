apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 2 # more than the offers topic has partitions would idle
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: worker
          image: offermatch
          args: [worker, --metrics, "0.0.0.0:9464"]
          ports: [{name: metrics, containerPort: 9464}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 3}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts: []
      volumes: []
---
# Its name lists every worker for Prometheus. One that is not ready is the one to scrape.
apiVersion: v1
kind: Service
metadata: {name: worker}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: worker}
  ports: [{name: metrics, port: 9464}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: worker}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: worker}

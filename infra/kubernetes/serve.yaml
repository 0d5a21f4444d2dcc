apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
spec:
  replicas: 1
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      labels: {app: serve}
    spec:
      containers:
        - name: serve
          image: offermatch
          args: [serve, --host, 0.0.0.0, --reviewers, /run/reviewers/reviewers.json]
          ports: [{name: http, containerPort: 8000}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 250m, memory: 768Mi}
            limits: {memory: 2Gi}
          volumeMounts: [{name: reviewers, mountPath: /run/reviewers, readOnly: true}]
      volumes:
        - name: reviewers
          secret: {secretName: offermatch, items: [{key: reviewers.json, path: reviewers.json}], defaultMode: 288}  # 0440
---
apiVersion: v1
kind: Service
metadata: {name: serve}
spec:
  selector: {app: serve}
  ports: [{name: http, port: 8000}]

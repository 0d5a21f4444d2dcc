# Neither Triton nor the workers' metrics ask who is calling.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: triton}
spec:
  podSelector:
    matchLabels: {app: triton}
  ingress:
    - from: [{podSelector: {}}]
      ports: [{port: grpc}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: worker}
spec:
  podSelector:
    matchLabels: {app: worker}
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]

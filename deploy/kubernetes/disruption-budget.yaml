apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-reduct
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: stream-reduct

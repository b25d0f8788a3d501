# Headless, so that Prometheus finds every worker by this one name.
apiVersion: v1
kind: Service
metadata:
  name: stream-reduct
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a stuck worker's page and metrics say why it is stuck
  selector:
    app.kubernetes.io/name: stream-reduct
  ports:
    - {name: http, port: 6066, targetPort: http}

# Gives each coordinator a name. It is ready only once its nodes have come, so they must find it before that.
apiVersion: v1
kind: Service
metadata:
  name: arrayview-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: arrayview }
---
# For clients. A standby binds nothing, so it is not ready and gets no requests.
apiVersion: v1
kind: Service
metadata:
  name: arrayview
spec:
  selector: { app.kubernetes.io/name: arrayview, app.kubernetes.io/component: coordinator }
  ports:
    - { name: https, port: 7070, targetPort: https }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: arrayview
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: arrayview }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 7070 }]
    - ports: [{ port: 7071 }, { port: 7072 }]
      from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: arrayview }

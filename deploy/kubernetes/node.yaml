apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: arrayview-node
spec:
  replicas: 3
  serviceName: arrayview-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: arrayview, app.kubernetes.io/component: node }
  template:
    metadata:
      labels: { app.kubernetes.io/name: arrayview, app.kubernetes.io/component: node }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      # Copies on one machine would be lost together.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: arrayview, app.kubernetes.io/component: node }
      containers:
        - name: node
          image: arrayview:0.1.0
          args:
            - node
            - --dir=/data
            - --secrets=/secrets
            - --id=$(POD_NAME)
            - --memory=2GB
            - --listen=tcp://$(POD_IP):7072
            - --coordinator=tcp://arrayview-coordinator-0.arrayview-peers:7071
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
          ports:
            - { name: peers, containerPort: 7072 }
          resources:
            requests: { cpu: "1", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: { name: arrayview-public }
              - secret: { name: arrayview-node }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 100Gi }

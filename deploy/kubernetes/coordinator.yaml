apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: arrayview-coordinator
spec:
  replicas: 1
  serviceName: arrayview-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: arrayview, app.kubernetes.io/component: coordinator }
  template:
    metadata:
      labels: { app.kubernetes.io/name: arrayview, app.kubernetes.io/component: coordinator }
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
            matchLabels: { app.kubernetes.io/name: arrayview, app.kubernetes.io/component: coordinator }
      containers:
        - name: coordinator
          image: arrayview:0.1.0
          args:
            - coordinator
            - --dir=/data
            - --secrets=/secrets
            - --nodes=3
            - --replicas=2
            - --host=0.0.0.0
            # Where a service mesh or the network encrypts, --no-tls can replace these two and their Secret.
            - --tls-cert=/secrets/tls.crt
            - --tls-key=/secrets/tls.key
            - --listen=tcp://0.0.0.0:7071
            - --advertise=tcp://$(POD_NAME).arrayview-peers:7071
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: ARRAYVIEW_CATALOG
              valueFrom: { secretKeyRef: { name: arrayview-catalog, key: url, optional: true } }
          ports:
            - { name: https, containerPort: 7070 }
            - { name: peers, containerPort: 7071 }
          # No liveness probe: recovering, or standing by, may take any time.
          readinessProbe:
            tcpSocket: { port: https }
            periodSeconds: 2
          resources:
            requests: { cpu: "1", memory: 2Gi }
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
              - secret: { name: arrayview-coordinator }
              - secret: { name: arrayview-tls }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }

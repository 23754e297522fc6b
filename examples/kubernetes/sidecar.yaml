# layby beside an app that takes records over HTTP. docs/kubernetes.md explains each choice.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      # The app's own shutdown (here up to 20 s), then --drain-timeout, then 10 s to commit and hand over.
      terminationGracePeriodSeconds: 40
      initContainers:
        - name: layby
          image: registry.example.com/layby:0.1.0
          # This makes it a sidecar: it starts before the app and stops after it.
          restartPolicy: Always
          command: [layby]
          args:
            - run
            - --kafka-config=/etc/kafka/client.properties
            - --service=shop
            - --topic=orders
            # Remove this after the first deploy. With it, a slip in --service would replay the whole topic.
            - --start=earliest
            - --http=http://127.0.0.1:8080/orders
            - --ready-url=http://127.0.0.1:8080/ready
            - --drain-timeout=10s
            - --metrics=0.0.0.0:9420
          ports:
            - {name: layby, containerPort: 9420}
          # Not /readyz: that waits for the app, which Kubernetes starts only after this probe has passed.
          startupProbe:
            httpGet: {path: /healthz, port: layby}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: layby}
            timeoutSeconds: 5
          # Leave this out if the app also serves users, or an outage of Kafka takes the pod from its Service.
          readinessProbe:
            httpGet: {path: /readyz, port: layby}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: kafka, mountPath: /etc/kafka, readOnly: true}
            # Held records are spilled here.
            - {name: spill, mountPath: /tmp}
      containers:
        - name: app
          image: registry.example.com/shop:1.0.0
          ports:
            - {containerPort: 8080}
      volumes:
        - name: kafka
          secret: {secretName: shop-kafka}
        - name: spill
          emptyDir: {}

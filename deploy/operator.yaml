# Generated from charts/bundle-operator by `make generate`. To change it, use a kustomize overlay.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bundle-operator
  namespace: "bundle-system"
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: bundle-operator
      app.kubernetes.io/instance: "bundle-operator"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "bundle-operator"
  namespace: "bundle-system"
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: publishedimages.image.manifestbundle.dev
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
spec:
  group: image.manifestbundle.dev
  scope: Cluster
  names: {kind: PublishedImage, plural: publishedimages}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: This kind has no objects. That it is served shows that everyone may read the PodTemplate bundle-operator-image.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bundle-operator-image
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [bundle-operator-image]
    verbs: [get]
  - apiGroups: [""]
    resources: [podtemplates]
    resourceNames: [bundle-operator-image]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bundle-operator-image
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bundle-operator-image
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
  - kind: ServiceAccount
    name: "bundle-operator"
    namespace: "bundle-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bundle-operator
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: "bundle-operator"
    namespace: "bundle-system"
---
apiVersion: v1
kind: Service
metadata:
  name: bundle-operator
  namespace: "bundle-system"
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bundle-operator
  namespace: "bundle-system"
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: bundle-operator
      app.kubernetes.io/instance: "bundle-operator"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: bundle-operator
        app.kubernetes.io/name: bundle-operator
        app.kubernetes.io/version: 0.3.0
    spec:
      serviceAccountName: "bundle-operator"
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: bundle-operator
                    app.kubernetes.io/instance: "bundle-operator"
      containers:
        - name: operator
          image: "localhost/bundle-operator:dev"
          imagePullPolicy: IfNotPresent
          args:
            - "--listen=0.0.0.0:8080"
            - --log-format=json
            - --log-level=info
            - --trusted-namespace=bundle-system
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: BUNDLE_OPERATOR_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: bundle-operator-lease
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
spec:
  matchingPrecedence: 200
  priorityLevelConfiguration:
    name: leader-election
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: "bundle-operator"
            namespace: "bundle-system"
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, patch]
          namespaces: ["bundle-system"]
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: bundle-operator-image
  namespace: "bundle-system"
  labels:
    app.kubernetes.io/name: bundle-operator
    app.kubernetes.io/instance: "bundle-operator"
    app.kubernetes.io/version: "0.3.0"
template:
  spec:
    nodeSelector:
      kubernetes.io/os: linux
    securityContext:
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    containers:
      - name: operator
        image: "localhost/bundle-operator:dev"
        imagePullPolicy: IfNotPresent
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true

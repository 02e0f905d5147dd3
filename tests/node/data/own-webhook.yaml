# An install that serves its own webhook, shuffled: most objects come before what they need.
apiVersion: example.com/v1
kind: Widget
metadata: {name: first, namespace: widgets}
---
# Fails closed and covers every pod in the namespace, the webhook's own included.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
  - name: default.example.com
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: widgets}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    clientConfig:
      service: {namespace: widgets, name: webhook, path: /default}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: widgets}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: "localhost/sleep:test"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: widgets-webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widgets-webhook}
subjects: [{kind: ServiceAccount, name: webhook, namespace: widgets}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhook, namespace: widgets}
spec:
  selector: {matchLabels: {app: webhook}}
  template:
    metadata: {labels: {app: webhook}}
    spec:
      serviceAccountName: webhook
      terminationGracePeriodSeconds: 1
      containers:
        - name: webhook
          image: localhost/webhook:test
          env: [{name: BUNDLE_TEST_WEBHOOK_POD, value: "true"}]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: second, namespace: widgets}
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: widgets}
spec:
  selector: {app: webhook}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: webhook, namespace: widgets}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets-webhook}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [widgets]
    verbs: [patch]
---
apiVersion: v1
kind: Namespace
metadata: {name: widgets}

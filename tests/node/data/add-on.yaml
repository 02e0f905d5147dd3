# An add-on whose controller serves a finalizer and registers its own webhook. Its pre-delete hook removes that again.
{apiVersion: v1, kind: Namespace, metadata: {name: gadgets}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: first}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: route, labels: {example.com/served: "true"}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: controller}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gadgets}
rules:
  - {apiGroups: [example.com, ""], resources: [gadgets, configmaps], verbs: [list, patch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gadgets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gadgets}
subjects: [{kind: ServiceAccount, name: controller, namespace: gadgets}]
---
apiVersion: v1
kind: Service
metadata: {name: controller}
spec:
  selector: {app: controller}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: controller
      terminationGracePeriodSeconds: 2
      containers:
        - name: controller
          image: localhost/add-on:test
          env: [{name: BUNDLE_TEST_ADD_ON, value: controller}]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
---
apiVersion: batch/v1
kind: Job
metadata: {name: unregister, annotations: {helm.sh/hook: pre-delete}}
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: controller
      restartPolicy: Never
      containers:
        - name: hook
          image: localhost/add-on:test
          env: [{name: BUNDLE_TEST_ADD_ON, value: hook}]

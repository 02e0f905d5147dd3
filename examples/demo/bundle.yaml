# Deliberately in the worst order: each object needs one that comes after it.
apiVersion: manifestbundle.dev/v1alpha1
kind: ManifestBundle
metadata:
  name: shop
  namespace: bundle-system
spec:
  targetNamespace: shop
  manifests:
    - apiVersion: demo.example.com/v1
      kind: Database
      metadata: {name: orders}
      spec: {size: 10Gi}

    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: databases.demo.example.com}
      spec:
        group: demo.example.com
        names: {kind: Database, plural: databases}
        scope: Namespaced
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}

    - apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: databases}
      webhooks:
        - name: defaults.demo.example.com
          clientConfig:
            service: {namespace: shop, name: webhook, path: /default}
          rules:
            - {apiGroups: [demo.example.com], apiVersions: [v1], resources: [databases], operations: [CREATE, UPDATE]}
          failurePolicy: Fail
          sideEffects: None
          admissionReviewVersions: [v1]

    - apiVersion: v1
      kind: Service
      metadata: {name: webhook}
      spec:
        ports: [{port: 443}]

    - apiVersion: v1
      kind: Namespace
      metadata: {name: shop}

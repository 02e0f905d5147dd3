# In the worst order: the custom resource comes before its namespace and its kind.
apiVersion: example.com/v1
kind: Greeting
metadata:
  name: hello
  namespace: greetings
spec:
  text: Hello, ${NAME} and {{ .Name }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: greetings
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: greetings.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Greeting, plural: greetings}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                text: {type: string}

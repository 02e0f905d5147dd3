{{- /*
These are not hooks, so that Helm removes them with the release. Whoever can create a pod here can use this account, so
it must never be able to change the bundle.
*/}}
{{- if include "bundle.waits" . }}
{{- $name := include "bundle.waitName" . | quote }}
{{- $namespace := .Release.Namespace | quote }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}, namespace: {{ $namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}, namespace: {{ $namespace }}}
rules:
  - apiGroups: [manifestbundle.dev]
    resources: [manifestbundles]
    resourceNames: [{{ include "bundle.name" . | quote }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}, namespace: {{ $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $namespace }}}
{{- end }}

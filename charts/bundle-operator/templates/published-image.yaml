{{- /*
Tells the `bundle` chart which image its wait Job can run, whoever installs that chart and in whichever namespace.
The names are fixed, because that chart looks them up.
*/ -}}
{{- if and .Values.rbac.create (ne (toString .Values.publishImage) "false") }}
{{- $name := "bundle-operator-image" }}
{{- $env := list }}
{{- range .Values.extraEnv }}
  {{- if and .value (has .name (list "KUBERNETES_SERVICE_HOST" "KUBERNETES_SERVICE_PORT")) }}
    {{- $env = append $env . }}
  {{- end }}
{{- end }}
---
{{- /* Nothing runs from this. It is a PodTemplate so that tools which rewrite images, such as kustomize, rewrite it too. */}}
apiVersion: v1
kind: PodTemplate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "bundle-operator.labels" . | nindent 4 }}
template:
  spec:
    {{- range $field, $value := set (pick .Values "imagePullSecrets" "hostNetwork" "nodeSelector" "tolerations") "securityContext" .Values.podSecurityContext }}
    {{- if $value }}
    {{- dict $field $value | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
    containers:
      - name: operator
        image: {{ include "bundle-operator.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        {{- with $env }}
        env:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        securityContext:
          {{- toYaml .Values.securityContext | nindent 10 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "bundle-operator.labels" . | nindent 4 }}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [{{ $name }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [podtemplates]
    resourceNames: [{{ $name }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "bundle-operator.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
  {{- /* This subject says which namespace the PodTemplate is in. */}}
  - kind: ServiceAccount
    name: {{ include "bundle-operator.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
---
{{- /* A chart cannot ask whether a lookup is allowed, but it can see which APIs are served. This one says that it is. */}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: publishedimages.image.manifestbundle.dev
  labels:
    {{- include "bundle-operator.labels" . | nindent 4 }}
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
          description: This kind has no objects. That it is served shows that everyone may read the PodTemplate {{ $name }}.
{{- end }}

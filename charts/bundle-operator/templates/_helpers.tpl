{{- define "bundle-operator.name" -}}
{{- $name := ternary .Release.Name (printf "%s-bundle-operator" .Release.Name) (contains "bundle-operator" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "bundle-operator.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "bundle-operator.name" .) -}}
{{- else -}}
{{- required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end -}}

{{- define "bundle-operator.image" -}}
{{- with .Values.image -}}
{{- list (printf "%s:%s" .repository .tag) .digest | compact | join "@" -}}
{{- end -}}
{{- end -}}

{{- define "bundle-operator.selector" -}}
app.kubernetes.io/name: bundle-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "bundle-operator.labels" -}}
{{ include "bundle-operator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
{{- end -}}

{{/* Ends with the labels, so that a caller can add to them. */}}
{{- define "bundle-operator.metadata" -}}
name: {{ include "bundle-operator.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "bundle-operator.labels" . | nindent 2 }}
{{- end -}}

{{/* A JSON list. Too many people and programs can write to default and kube-system to trust them unasked. */}}
{{- define "bundle-operator.trustedNamespaces" -}}
{{- $trusted := .Values.trustedNamespaces | default list -}}
{{- if and .Values.trustReleaseNamespace (not (has .Release.Namespace (list "default" "kube-system"))) -}}
{{- $trusted = prepend $trusted .Release.Namespace -}}
{{- end -}}
{{- $trusted | uniq | toJson -}}
{{- end -}}

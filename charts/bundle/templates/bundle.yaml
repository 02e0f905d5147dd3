{{- $waits := include "bundle.waits" . }}
{{- $json := include "bundle.spec" (dict "root" . "waits" $waits) }}
{{- $spec := fromJson $json }}

{{- $annotations := dict }}
{{- if $waits }}
  {{- $annotations = include "bundle.patchAnnotations" (dict "root" . "spec" $spec) | fromJson }}
{{- end }}
{{- $annotations = merge $annotations (.Values.annotations | default dict) -}}

apiVersion: manifestbundle.dev/v1alpha1
kind: ManifestBundle
metadata:
  name: {{ include "bundle.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- range $field, $value := dict "labels" .Values.labels "annotations" $annotations }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
spec:
  {{- $json | nindent 2 }}

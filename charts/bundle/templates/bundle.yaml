{{- $spec := pick .Values "prune" "deletionPolicy" "suspend" "progressDeadline" }}
{{- range $field, $value := pick .Values "manifestsFrom" "targetNamespace" "serviceAccountName" "dependsOn" "overrides" }}
  {{- if $value }}
    {{- $_ := set $spec $field $value }}
  {{- end }}
{{- end }}

{{- $given := .Values.manifests }}
{{- $manifests := list }}
{{- if kindIs "slice" $given }}
  {{- $manifests = $given }}
{{- else if and (kindIs "map" $given) (not (hasKey $given "apiVersion")) }}
  {{- range $given }}
    {{- if not (kindIs "invalid" .) }}
      {{- $manifests = append $manifests . }}
    {{- end }}
  {{- end }}
{{- else if $given }}
  {{- $manifests = list $given }}
{{- end }}

{{- /* Forgotten values must not read as "prune everything". */}}
{{- if or $manifests (kindIs "slice" $given) }}
  {{- $_ := set $spec "manifests" $manifests }}
{{- else if not .Values.manifestsFrom }}
  {{- fail "set manifests or manifestsFrom; to prune every object, set manifests to []" }}
{{- end -}}

apiVersion: manifestbundle.dev/v1alpha1
kind: ManifestBundle
metadata:
  name: {{ .Values.name | default .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- range $field, $value := pick .Values "labels" "annotations" }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
{{- /* JSON, because Helm edits rendered YAML: it drops the text "<no value>" and trims trailing blank lines. */}}
spec:
  {{- toPrettyJson $spec | nindent 2 }}

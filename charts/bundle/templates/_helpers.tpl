{{- define "bundle.name" -}}
{{- .Values.name | default .Release.Name -}}
{{- end -}}

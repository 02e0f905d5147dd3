{{- /* This is a Secret, because people who may read Jobs and ConfigMaps need not be allowed to read the bundle. */}}
{{- if include "bundle.waits" . -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "bundle.waitName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
data:
  spec.json: {{ include "bundle.expectedSpec" . | b64enc | quote }}
{{- end }}

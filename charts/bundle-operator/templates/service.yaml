apiVersion: v1
kind: Service
metadata:
  {{- include "bundle-operator.metadata" . | nindent 2 }}
spec:
  {{- /* Each replica has its own metrics, so there is nothing to balance. */}}
  clusterIP: None
  selector:
    {{- include "bundle-operator.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.listen.port }}
      targetPort: http

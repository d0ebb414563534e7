apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcdrop
spec:
  template:
    spec:
      containers:
        - name: mcdrop
          env:
            - {name: MCD_MODEL, value: /models/model.keras}
            - {name: MCD_WATCH, value: "true"}
            - {name: MCD_API_KEY_FILE, value: /secrets/keys}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: keys, mountPath: /secrets, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: mcdrop-models, readOnly: true}
        - name: keys
          secret: {secretName: mcdrop-keys}

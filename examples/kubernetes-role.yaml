# All that the source `kubernetes` needs. Bind it in each namespace that it watches:
#   kubectl apply -f kubernetes-role.yaml
#   kubectl -n shop create rolebinding ambient --clusterrole=ambient-reader --serviceaccount=ops:ambient
# With `namespaces = ["*"]`, create a clusterrolebinding instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ambient-reader
rules:
  - apiGroups: [""]
    resources: [pods, services, persistentvolumeclaims, events]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # For the last lines of a container that is in trouble.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # The last two are needed only with a `[changes]` table.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]

//! An operator that converges any pile of Kubernetes manifests in one go.

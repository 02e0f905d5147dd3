//! Real installs, each inline in one bundle. Their images cannot run here, so their own webhooks never come up.

use crate::support::*;

fn install<'a>(t: &'a Cluster, name: &str, manifests: &[&str]) -> Bundle<'a> {
    // A short deadline, because what waits for a fail-open webhook goes ahead after half of it.
    let spec = json!({"manifests": manifests, "progressDeadline": "20s"});
    let bundle = json!({"apiVersion": "manifestbundle.dev/v1alpha1", "kind": "ManifestBundle", "metadata": {"name": name}, "spec": spec});
    t.try_kubectl("apply --server-side -f -", bundle.to_string().as_bytes()).unwrap();
    t.existing_bundle(name)
}

/// Waits until only the objects named are Pending, then checks every other entry against the cluster.
fn wait_until_applied(bundle: &Bundle, objects: usize, except: &[&str]) {
    let status = bundle.wait_status("to apply all that it can", |status| {
        let pending = status.objects.iter().filter(|entry| entry.state == "Pending");
        status.objects.len() == objects && pending.map(|entry| &entry.name).eq(except)
    });
    for entry in status.objects.iter().filter(|entry| entry.state != "Pending") {
        let runs_pods = matches!(&*entry.kind, "Deployment" | "StatefulSet" | "DaemonSet" | "Job");
        let may_progress = runs_pods || entry.kind == "Service" || entry.kind == "CustomResourceDefinition";
        assert!(entry.state == "Ready" || (entry.state == "Progressing" && may_progress), "{entry:?}");
        let t = bundle.cluster;
        let collection = eventually("the kind", || t.collection(&entry.api_version, &entry.kind, &entry.namespace));
        let live = t.request("GET", &format!("{collection}/{}", entry.name), &Value::Null);
        assert_eq!(live["metadata"]["uid"], entry.uid, "{entry:?}");
    }
}

#[test]
fn cert_manager_karpenter_and_ingress_nginx_apply_all_that_can_be_applied() {
    let installs = ["cert-manager", "karpenter", "ingress-nginx"].into_iter().map(corpus).collect::<Option<Vec<_>>>();
    let Some([cert_manager, karpenter, ingress_nginx]) = installs.as_deref() else { return };
    let t = own_cluster!();
    let _operator = t.start_operator();
    let issuer =
        "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: local}, spec: {selfSigned: {}}}";

    let bundle = install(&t, "cert-manager", &[issuer, cert_manager]);
    wait_until_applied(&bundle, 50, &["local"]);
    let facts = ["webhook.cert-manager.io", "cert-manager/cert-manager-webhook"];
    bundle.wait_entry_naming("ClusterIssuer local", "Pending/WebhookUnavailable", &facts);

    wait_until_applied(&install(&t, "karpenter", &[karpenter]), 18, &[]);
    wait_until_applied(&install(&t, "ingress-nginx", &[ingress_nginx]), 19, &[]);
}

#[test]
fn knative_eventing_and_istio_cause_no_write_at_rest_and_can_be_deleted() {
    let Some((knative, istio)) = corpus("knative-eventing").and_then(|knative| Some((knative, corpus("istio")?)))
    else {
        return;
    };
    let t = own_cluster!();
    let _operator = t.start_operator();
    t.apply(&namespace("kubeflow"));
    let bundles = [(install(&t, "knative-eventing", &[&knative]), 102), (install(&t, "istio", &[&istio]), 56)];
    for (bundle, objects) in &bundles {
        wait_until_applied(bundle, *objects, &[]);
        bundle.wait_stalled("ProgressDeadlineExceeded");
    }

    t.wait_quiet(seconds(5)).assert_no_writes_for(seconds(60));

    bundles.iter().for_each(|(bundle, _)| bundle.delete());
    bundles.iter().for_each(|(bundle, _)| bundle.wait_gone());
    for kind in ["/apis/apps/v1/deployments", "/apis/rbac.authorization.k8s.io/v1/clusterroles", "/api/v1/configmaps"] {
        assert!(t.list(&format!("{kind}?labelSelector=manifestbundle.dev/managed")).is_empty(), "{kind}");
    }
    assert!(t.list("/apis/apps/v1/deployments").is_empty());
    t.object("Namespace knative-eventing").assert_released();
}

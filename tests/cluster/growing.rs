//! Volumes grow with their manifests, and a bundle is not Ready before they have.

use crate::support::*;

/// Makes the class `$NS`, and volumes of 1Gi for it.
fn provide(t: &Cluster, can_expand: bool, volumes: usize) {
    t.apply(&class(can_expand));
    for number in 0..volumes {
        t.apply(&format!(
            "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: $NS-{number}}}, spec: {{storageClassName: $NS,
               accessModes: [ReadWriteOnce], capacity: {{storage: 1Gi}}, csi: {{driver: example.com, volumeHandle: a}}}}}}"
        ));
    }
}

fn class(can_expand: bool) -> String {
    format!(
        "{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: $NS}}, provisioner: example.com/none,
           allowVolumeExpansion: {can_expand}}}"
    )
}

fn sized(size: &str) -> String {
    with(&claim("data"), &format!("spec: {{storageClassName: $NS, resources: {{requests: {{storage: {size}}}}}}}"))
}

fn database(size: &str) -> String {
    with(&stateful_set("db"), &format!("spec: {{volumeClaimTemplates: [{}]}}", sized(size)))
}

fn claim_of<'a>(t: &'a Cluster, ordinal: usize) -> Object<'a> {
    t.object(&format!("PersistentVolumeClaim data-db-{ordinal}"))
}

/// Does the storage driver's part.
#[track_caller]
fn expand(claim: &Object, size: &str) {
    claim.wait_field("/spec/resources/requests/storage", size);
    claim.patch_status(&format!("capacity: {{storage: {size}}}"));
}

#[test]
fn a_larger_template_grows_the_claims_and_keeps_the_pods_and_the_count_through_crashes() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let start = || t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let operator = start();
    let _kubelet = t.kubelet();
    provide(&t, true, 2);
    t.apply(&database("1Gi"));
    let bundle = t.bundle("app", &[&database("1Gi")]);
    bundle.wait_ready();
    let set = t.object("StatefulSet db");
    set.patch_as("autoscaler", "spec: {replicas: 2}");
    set.wait_field("/status/readyReplicas", 2);
    claim_of(&t, 1).wait_field("/status/phase", "Bound");
    bundle.wait_status("to give the count up", |status| status.is("Ready") && !status.warnings.is_empty());
    t.kubectl("rollout restart statefulset db", "");
    t.kubectl("rollout status statefulset db", "");
    bundle.wait_ready();
    let template = set.field("/spec/template");
    let uids = || [t.object("Pod db-0"), t.object("Pod db-1"), claim_of(&t, 0), claim_of(&t, 1)].map(|it| it.uid());
    let before = uids();

    proxy.set_rule(|method, path| {
        (method == "DELETE" && path.contains("/statefulsets/")).then_some(Fault::WithholdReply)
    });
    bundle.set_manifests(&[&database("2Gi")]);
    set.wait_gone();
    operator.kill();
    let operator = start();
    bundle.wait_entry_naming("StatefulSet db", "Pending/GrowingClaims", &["0 of 2", "1Gi of 2Gi"]);
    expand(&claim_of(&t, 0), "2Gi");
    operator.kill();
    let _operator = start();
    bundle.wait_entry_naming("StatefulSet db", "Pending/GrowingClaims", &["1 of 2", "data-db-1"]);
    expand(&claim_of(&t, 1), "2Gi");
    let entry = bundle.wait_ready().entry("StatefulSet db").unwrap().clone();
    assert!(entry.adopted && entry.keep, "{entry:?}");
    assert_eq!((uids(), set.field("/spec/replicas")), (before.clone(), 2.into()));

    proxy.set_rule(|_, _| None);
    bundle.set_manifests(&[&database("1Gi")]);
    bundle.wait_ready();
    assert_eq!((uids(), set.field("/spec/replicas")), (before, 2.into()));
    assert_eq!(claim_of(&t, 0).field("/spec/resources/requests/storage"), "2Gi");
    assert_eq!(set.field("/spec/template"), template);
    let revisions = t.list("/apis/apps/v1/namespaces/$NS/controllerrevisions");
    assert!(revisions.iter().all(|it| text(&it["metadata"]["name"]).starts_with("db-")), "{revisions:?}");
}

#[test]
fn nothing_is_written_while_the_class_cannot_expand_or_another_field_is_immutable() {
    let t = shared_cluster!();
    let _kubelet = t.kubelet();
    provide(&t, false, 1);
    let bundle = t.bundle("app", &[&database("1Gi")]);
    bundle.wait_ready();
    let data = claim_of(&t, 0);
    data.wait_field("/status/phase", "Bound");
    let uid = t.object("StatefulSet db").uid();
    let assert_untouched = || {
        assert_eq!(
            (t.object("StatefulSet db").uid(), data.field("/spec/resources/requests/storage")),
            (uid.clone(), "1Gi".into())
        );
    };

    for spec in ["overrides: []", RECREATE] {
        bundle.set_with(spec, &[&database("2Gi"), &config_map("new", "")]);
        bundle.wait_entry_naming(
            "StatefulSet db",
            "Failed/Immutable",
            &["data-db-0", "does not allow volume expansion"],
        );
        bundle.wait_entry("ConfigMap new", "Pending/Preflight");
        assert_untouched();
    }

    bundle.set_with("overrides: []", &[&database("2Gi"), &class(true)]);
    expand(&data, "2Gi");
    bundle.wait_ready();

    let uid = t.object("StatefulSet db").uid();
    bundle.set_manifests(&[&with(&database("3Gi"), "spec: {podManagementPolicy: Parallel}"), &class(true)]);
    bundle.wait_entry_naming("StatefulSet db", "Failed/Immutable", &["spec.podManagementPolicy"]);
    assert_eq!((t.object("StatefulSet db").uid(), data.field("/spec/resources/requests/storage")), (uid, "2Gi".into()));
}

#[test]
fn an_upgrade_that_a_class_holds_stays_held_without_the_right_to_patch_claims() {
    let t = shared_cluster!();
    let _kubelet = t.kubelet();
    provide(&t, false, 1);
    t.grant("$NS", "deployer", "configmaps");
    let allow_on_claims = |verbs: &str| {
        t.object("Role deployer").patch(&format!(
            "rules: [{{apiGroups: ['', apps], resources: [configmaps, pods, statefulsets], verbs: ['*']}},
                     {{apiGroups: [''], resources: [persistentvolumeclaims], verbs: [{verbs}]}}]"
        ));
    };
    allow_on_claims("get, patch");
    let bundle = t.bundle_with("app", "{serviceAccountName: deployer}", &[&database("1Gi")]);
    bundle.wait_ready();
    claim_of(&t, 0).wait_field("/status/phase", "Bound");
    bundle.set_manifests(&[&database("2Gi"), &config_map("new", "")]);
    bundle.wait_entry("StatefulSet db", "Failed/Immutable");

    allow_on_claims("get");
    bundle.wait_entry_naming("StatefulSet db", "Failed/Immutable", &["cannot be checked again", "cannot patch"]);
    bundle.wait_entry("ConfigMap new", "Pending/Preflight");
}

#[test]
fn a_claim_that_is_larger_than_its_manifest_stays_so() {
    let t = shared_cluster!();
    provide(&t, true, 1);
    let bundle = t.bundle("app", &[&sized("1Gi")]);
    bundle.wait_ready();
    let data = t.object("PersistentVolumeClaim data");
    let wait_accepted = |size: &str| {
        bundle
            .wait_status("to accept the size", |status| status.is("Ready") && status.warnings.concat().contains(size));
    };

    data.patch("spec: {resources: {requests: {storage: 2Gi}}}");
    expand(&data, "2Gi");
    wait_accepted("2Gi");
    bundle.set_manifests(&[&sized("3Gi")]);
    expand(&data, "3Gi");
    bundle.wait_ready();
    bundle.set_manifests(&[&sized("1Gi")]);
    wait_accepted("3Gi");
}

#[test]
fn two_bundles_share_an_object_whose_lists_get_defaults() {
    let t = own_cluster!();
    let _operator = t.start_operator();
    let _kubelet = t.kubelet();
    let policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: db},
        spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}}";
    let [first, second] = ["first", "second"].map(|name| {
        let bundle = t.bundle(name, &[&database("1Gi"), policy]);
        bundle.wait_ready();
        bundle
    });
    first.reconcile();
    t.wait_quiet(seconds(3));
    assert!(first.status().is("Ready") && second.status().is("Ready"));
    assert!(first.events().iter().all(|event| event["reason"] != "DriftRepaired"));

    first.delete_and_wait();
    assert_eq!(items(&t.object("StatefulSet db").field("/spec/volumeClaimTemplates")).len(), 1);
    assert!(second.status().is("Ready"));
}

#[test]
fn a_claim_that_cannot_grow_holds_the_upgrade() {
    let t = shared_cluster!();
    provide(&t, false, 1);
    let bundle = t.bundle("app", &[&sized("1Gi")]);
    bundle.wait_ready();

    bundle.set_manifests(&[&sized("2Gi"), &config_map("new", "")]);
    bundle.wait_entry_naming("PersistentVolumeClaim data", "Failed/Immutable", &["does not allow volume expansion"]);
    bundle.wait_entry("ConfigMap new", "Pending/Preflight");
}

#[test]
fn a_set_grows_under_a_policy_that_only_its_new_manifest_meets() {
    let t = shared_cluster!();
    let _kubelet = t.kubelet();
    provide(&t, true, 1);
    let bundle = t.bundle("app", &[&database("1Gi")]);
    bundle.wait_ready();
    claim_of(&t, 0).wait_field("/status/phase", "Bound");
    let (api, rule) =
        ("admissionregistration.k8s.io/v1", "apiGroups: [apps], apiVersions: [v1], resources: [statefulsets]");
    t.apply(&format!(
        "{{apiVersion: {api}, kind: ValidatingAdmissionPolicy, metadata: {{name: $NS}}, spec: {{
           validations: [{{expression: 'has(object.metadata.labels.team)'}}],
           matchConstraints: {{resourceRules: [{{{rule}, operations: [CREATE, UPDATE]}}]}}}}}}
---
{{apiVersion: {api}, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: $NS}}, spec: {{policyName: $NS,
           validationActions: [Deny], matchResources: {{namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: $NS}}}}}}}}}}"
    ));
    wait_until("the policy", || t.try_kubectl("label statefulset db a=b --dry-run=server", b"").is_err());
    let pod = t.object("Pod db-0").uid();

    bundle.set_manifests(&[&with(&database("2Gi"), "metadata: {labels: {team: shop}}")]);
    expand(&claim_of(&t, 0), "2Gi");
    bundle.wait_ready();
    assert_eq!(t.object("Pod db-0").uid(), pod);
}

#[test]
fn a_set_that_is_uninstalled_in_mid_replacement_takes_its_pods_along() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let _kubelet = t.kubelet();
    provide(&t, true, 1);
    let bundle = t.bundle("app", &[&database("1Gi")]);
    bundle.wait_ready();
    proxy.set_rule(|method, path| {
        (method == "DELETE" && path.contains("/statefulsets/")).then_some(Fault::WithholdReply)
    });
    bundle.set_manifests(&[&database("2Gi")]);
    t.object("StatefulSet db").wait_gone();
    operator.kill();
    bundle.delete();

    let _operator = t.start_operator();
    bundle.wait_gone();
    t.object("Pod db-0").wait_gone();
    wait_until("the copy to go", || t.list("/apis/apps/v1/namespaces/$NS/controllerrevisions").is_empty());
    assert!(claim_of(&t, 0).exists() && !t.object("StatefulSet db").exists());
}

#[test]
fn a_new_pod_that_gets_an_old_claim_has_it_grown() {
    let t = shared_cluster!();
    let _kubelet = t.kubelet();
    provide(&t, true, 2);
    let set = |size| with(&database(size), "spec: {replicas: null}");
    let bundle = t.bundle("app", &[&set("1Gi")]);
    bundle.wait_ready();
    t.apply(&with(&sized("1Gi"), "metadata: {name: data-db-1}"));
    claim_of(&t, 1).wait_field("/status/phase", "Bound");
    bundle.set_manifests(&[&set("2Gi")]);
    expand(&claim_of(&t, 0), "2Gi");
    bundle.wait_ready();

    t.object("StatefulSet db").patch_as("autoscaler", "spec: {replicas: 2}");
    bundle.wait_entry_naming("StatefulSet db", "Pending/GrowingClaims", &["data-db-1"]);
    expand(&claim_of(&t, 1), "2Gi");
    bundle.wait_ready();
}

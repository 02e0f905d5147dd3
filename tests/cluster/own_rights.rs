//! Deleting a bundle that loses its rights on the way.

use crate::support::*;

const AS_DEPLOYER: &str = "serviceAccountName: deployer, progressDeadline: 10s";

fn with_own_rights<'a>(t: &'a Cluster, rules: &str) -> Bundle<'a> {
    let mut rights = account_with_rights("deployer");
    rights[1] = with(&rights[1], rules);
    t.apply(&rights.join("\n---\n"));
    let manifests = [&rights[..], &[config_map("settings", "")]].concat();
    let spec = format!("{{{AS_DEPLOYER}, overrides: [{{target: {{}}, keep: false}}]}}");
    let bundle = t.bundle_with("app", &spec, &each(&manifests));
    bundle.wait_ready();
    bundle
}

#[test]
fn a_bundle_deletes_its_own_account_role_and_binding_last() {
    let t = shared_cluster!();
    let bundle = with_own_rights(&t, "{}");
    let audit = t.audit();

    bundle.delete_and_wait();

    assert_eq!(audit.deleted()[0], "settings");
    for kind in ["ServiceAccount", "Role", "RoleBinding"] {
        assert!(!t.object(&format!("{kind} deployer")).exists(), "{kind}");
    }
}

#[test]
fn the_operator_deletes_nothing_in_a_bundles_place_that_the_bundle_may_not_delete() {
    let t = shared_cluster!();
    let rules = "rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, create, patch, bind, escalate]}, \
                 {apiGroups: [''], resources: [configmaps], verbs: [delete]}]";
    let bundle = with_own_rights(&t, rules);

    bundle.delete();

    assert_names(&bundle.wait_stalled("Forbidden").message(), &["deletionPolicy", "Orphan", "kubectl patch"]);
    bundle.patch("spec: {deletionPolicy: Orphan}");
    bundle.wait_gone();
    for kind in ["ServiceAccount", "Role", "RoleBinding"] {
        t.object(&format!("{kind} deployer")).uid();
    }
}

#[test]
fn a_deletion_waits_for_rights_while_the_account_exists_and_ends_once_that_is_gone() {
    let t = shared_cluster!();
    t.grant("$NS", "deployer", "configmaps");
    let bundle = t.bundle_with("app", &format!("{{{AS_DEPLOYER}}}"), &[&config_map("settings", "")]);
    bundle.wait_ready();
    t.object("RoleBinding deployer").delete();

    bundle.delete();
    bundle.wait_entry_naming("ConfigMap settings", "Deleting/Forbidden", &["deployer"]);
    stays_true(PAST_THE_GRACE, "the bundle waits", || bundle.exists());

    t.object("ServiceAccount deployer").delete();
    bundle.wait_gone();
    bundle.wait_event("AccountGone", "deployer");
    // Releasing it would have taken the operator's own rights.
    assert_eq!(t.managed_config_maps(), ["settings"]);
}

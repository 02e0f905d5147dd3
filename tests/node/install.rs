//! Each way to install runs the operator as a pod under its own account, and uninstalling it deletes nothing else.

use std::{collections::BTreeSet, fs};

use crate::{
    program::{Program, pinned, program, succeeded},
    real_node::{Node, real_node},
    support::*,
};

const RELEASE: &str = "bundle-operator --namespace bundle-system";
const CRD: &str = "CustomResourceDefinition manifestbundles.manifestbundle.dev";
const ENFORCE_RESTRICTED: &str = "label namespace bundle-system pod-security.kubernetes.io/enforce=restricted";

/// Has the operator apply the `greetings` example with one more object, and checks who it did that as.
fn assert_operator_works<'a>(t: &'a Node, colour: &str) -> Bundle<'a> {
    let audit = t.audit();
    let bundle = t.bundle_with(
        "bundle-system/settings",
        "targetNamespace: $NS",
        &[
            &config_map("settings", &format!("colour: {colour}")),
            include_str!("../../examples/greetings/manifests.yaml"),
        ],
    );
    bundle.wait_ready();
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), colour);

    let events = audit.events();
    let by_operator = events.iter().filter(|event| text(&event["userAgent"]).starts_with("bundle-operator/"));
    let users: BTreeSet<_> = by_operator.map(|event| text(&event["user"]["username"])).collect();
    assert_eq!(users, ["system:serviceaccount:bundle-system:bundle-operator"].into());
    for pod in t.operator_pods() {
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"].as_u64().unwrap_or(0), 0, "{pod}");
    }
    bundle
}

fn assert_uninstall_deletes_only_the_operator(t: &Node, uninstall: impl FnOnce() -> String) {
    let lasting = [CRD, "ManifestBundle bundle-system/settings", "ConfigMap settings", "Namespace bundle-system"];
    let uids = || lasting.map(|reference| t.object(reference).uid());
    let (before, audit) = (uids(), t.audit());
    uninstall();
    wait_until("the operator's pods to go", || t.operator_pods().is_empty());
    assert!(!t.object("ClusterRoleBinding bundle-operator").exists());
    assert_eq!(uids(), before);
    audit.assert_no_deletes();
}

fn assert_helm_lifecycle(t: &Node, helm: &Program) {
    // An earlier release, told apart by the short name in its CRD.
    let earlier = t.dir.join("earlier-chart");
    program("cp").run_on("-R charts/bundle-operator", &earlier);
    let crd = earlier.join("files/manifestbundles.yaml");
    fs::write(&crd, fs::read_to_string(&crd).unwrap().replace("- mb\n", "- earlier\n")).unwrap();

    t.apply(&namespace("bundle-system"));
    t.kubectl(ENFORCE_RESTRICTED, "");
    succeeded(output_of(helm.command(&format!("install {RELEASE} --wait")).arg(earlier), b""));
    assert_eq!(t.object(CRD).field("/spec/names/shortNames"), json!(["earlier"]));
    assert_operator_works(t, "red");

    let first_leader = t.leader();
    helm.run(&format!("upgrade {RELEASE} charts/bundle-operator --set log.level=debug --wait"));
    assert_eq!(t.object(CRD).field("/spec/names/shortNames"), json!(["mb"]));
    t.object(&format!("Pod bundle-system/{first_leader}")).wait_gone();
    assert_operator_works(t, "green");

    assert_uninstall_deletes_only_the_operator(t, || helm.run(&format!("uninstall {RELEASE} --wait")));

    // A new release takes over the CRD and the bundles that the old one left.
    helm.run(&format!("install {RELEASE} charts/bundle-operator --wait"));
    assert_operator_works(t, "blue");
}

#[test]
fn helm_3_installs_upgrades_and_uninstalls() {
    let helm = pinned("helm3");
    assert!(helm.run("version --short").starts_with("v3."));
    assert_helm_lifecycle(&real_node!(), &helm);
}

#[test]
fn helm_4_installs_upgrades_and_uninstalls() {
    let helm = pinned("helm");
    assert!(helm.run("version --short").starts_with("v4."));
    assert_helm_lifecycle(&real_node!(), &helm);
}

#[test]
fn kubectl_installs_and_uninstalls_the_deploy_folder() {
    let t = real_node!();
    let kubectl = program("kubectl");
    kubectl.run("apply -f crds/ -f deploy/namespace.yaml");
    kubectl.run(ENFORCE_RESTRICTED);
    kubectl.run("apply -k deploy/");
    kubectl.run("rollout status deployment/bundle-operator -n bundle-system --timeout=2m");
    assert_operator_works(&t, "red");

    // One replica may be evicted, and the Service finds both.
    kubectl.run("wait pdb/bundle-operator -n bundle-system --for=jsonpath={.status.disruptionsAllowed}=1 --timeout=2m");
    wait_until("the Service to have two endpoints", || {
        let slices = t.list("/apis/discovery.k8s.io/v1/namespaces/bundle-system/endpointslices");
        slices.iter().flat_map(|slice| items(&slice["endpoints"])).count() == 2
    });
    let metrics =
        kubectl.run(&format!("get --raw /api/v1/namespaces/bundle-system/pods/{}:8080/proxy/metrics", t.leader()));
    assert_names(&metrics, &["\nbundle_operator_leader 1\n"]);

    // Only the operator's own namespace is trusted.
    t.bundle("untrusted", &[&config_map("other", "")]).wait_stalled("Forbidden");

    assert_uninstall_deletes_only_the_operator(&t, || kubectl.run("delete -k deploy/"));
}

#[test]
fn on_the_host_network_it_runs_before_the_cluster_has_a_cni() {
    let helm = pinned("helm");
    let t = real_node!();
    fs::remove_file(t.dir.join("node/cni/pods.conflist")).unwrap();
    wait_until("the node to be tainted as not ready", || {
        items(&t.object("Node node").field("/spec/taints"))
            .iter()
            .any(|taint| taint["key"] == "node.kubernetes.io/not-ready")
    });

    // With no kube-proxy either, the API server is given by its own address.
    let values = "
hostNetwork: true
replicas: 1
extraEnv: [{name: KUBERNETES_SERVICE_HOST, value: localhost}, {name: KUBERNETES_SERVICE_PORT, value: '6443'}]";
    let install = format!("upgrade --install {RELEASE} charts/bundle-operator --create-namespace --wait -f -");
    helm.with_input(&install, values);
    assert_operator_works(&t, "red");

    // The `bundle` chart's wait Job takes the same settings by itself.
    let network = format!("manifests: [{}]", config_map("network", ""));
    helm.with_input("install network charts/bundle --namespace bundle-system --timeout 2m -f -", &network);
    assert!(t.existing_bundle("bundle-system/network").status().is("Ready"));

    // An upgrade does not wait for a port that the old pod holds.
    helm.with_input(&format!("{install} --set log.level=debug"), values);
    assert_operator_works(&t, "green");
}

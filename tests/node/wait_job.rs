//! The Job with which `charts/bundle` waits for its bundle.

use std::{fs, thread};

use crate::{
    program::{documents, pinned, program, succeeded},
    real_node::{Node, real_node},
    support::*,
};

fn try_render(values: &str) -> Result<String, String> {
    pinned("helm").try_with_input("template app charts/bundle --namespace default --set-json manifests=[] -f -", values)
}

fn find_job(manifests: &str) -> Option<Value> {
    documents(manifests).into_iter().find(|object| object["kind"] == "Job")
}

fn job(values: &str) -> Value {
    find_job(&succeeded(try_render(values))).unwrap()
}

#[test]
fn with_no_cluster_to_ask_the_chart_makes_only_the_bundle() {
    let objects = documents(&succeeded(try_render("{}")));
    assert_eq!(objects.iter().map(|object| text(&object["kind"])).collect::<Vec<_>>(), ["ManifestBundle"]);
}

#[test]
fn a_job_whose_pod_cannot_start_ends_two_minutes_after_its_timeout() {
    for (values, seconds) in [
        ("{wait: {enabled: true}}", json!(780)),
        ("{wait: {enabled: true}, progressDeadline: 1h0.5m500ms}", json!(3811)),
        ("{wait: {enabled: true, timeout: 90s}}", json!(210)),
        ("{wait: {enabled: true, timeout: '0'}}", Value::Null),
    ] {
        assert_eq!(job(values)["spec"]["activeDeadlineSeconds"], seconds, "{values}");
    }
}

#[test]
fn a_user_with_rights_in_one_namespace_gets_the_image_of_the_installed_operator() {
    let helms = [pinned("helm3"), pinned("helm")];
    let t = own_cluster!();
    t.kubectl("create role all --namespace $NS --verb * --resource *.*", "");
    t.kubectl("create rolebinding all --namespace $NS --role all --user tenant", "");
    let assert_pod = |values: &str, expected: Value| {
        for helm in &helms {
            let install = "install app charts/bundle -n $NS --dry-run=server --kube-as-user tenant --output json";
            let release = helm.with_input(&t.render(&format!("{install} --set manifests=a -f -")), values);
            let release: Value = serde_json::from_str(&release).unwrap();
            let found = find_job(text(&release["hooks"][0]["manifest"])).map_or(Value::Null, |job| {
                let pod = &job["spec"]["template"]["spec"];
                json!([pod["containers"][0]["image"], pod["imagePullSecrets"][0]["name"], pod["hostNetwork"]])
            });
            assert_eq!(found, expected, "{values}");
        }
    };
    assert_pod("{}", json!(["localhost/bundle-operator:dev", null, null]));
    assert_pod("wait: {enabled: false}", Value::Null);

    let overlay = t.dir.join("overlay");
    fs::create_dir(&overlay).unwrap();
    let operator = "template bundle-operator charts/bundle-operator -n bundle-system --kube-version 1.29.0 -f -";
    let values = "{imagePullSecrets: [{name: mirror}], hostNetwork: true, crd: {install: false}}";
    fs::write(overlay.join("operator.yaml"), helms[1].with_input(operator, values)).unwrap();
    let kustomization = "{resources: [operator.yaml], namespace: elsewhere,
                          images: [{name: localhost/bundle-operator, newName: mirror.test/operator}]}";
    fs::write(overlay.join("kustomization.yaml"), kustomization).unwrap();
    t.apply(&namespace("elsewhere"));
    program("kubectl").run_on("apply -k", &overlay);
    wait_until("the marker to be served", || t.kubectl("api-versions", "").contains("image.manifestbundle.dev"));

    assert_pod("{}", json!(["mirror.test/operator:dev", "mirror", null]));
    try_render("wait: {image: null}").unwrap();
    assert_pod("wait: {image: {repository: own.test/wait}}", json!(["own.test/wait:dev", null, null]));
    assert!(t.try_kubectl("get deployment bundle-operator --namespace elsewhere --as tenant", b"").is_err());
}

#[test]
fn the_revision_comment_is_added_to_any_content_but_an_empty_list() {
    for (values, expected) in [
        ("manifests: ['a: b']", json!(["a: b", "# Helm revision 1"])),
        ("manifestsFrom: [{secret: {name: a}}]", json!(["# Helm revision 1"])),
        ("manifests: []", json!([])),
    ] {
        let arguments = "template app charts/bundle --show-only templates/bundle.yaml --set wait.enabled=true -f -";
        assert_eq!(documents(&pinned("helm").with_input(arguments, values))[0]["spec"]["manifests"], expected);
    }
}

#[test]
fn a_slip_in_its_values_is_refused_by_name() {
    for (values, fact) in [
        ("wait: {enable: true}", "enable"),
        ("wait: {timeout: 10 minutes}", "timeout"),
        ("wait: {image: {pullPolicy: Sometimes}}", "pullPolicy"),
    ] {
        assert_names(&try_render(values).unwrap_err(), &[fact]);
    }
}

#[test]
fn every_option_and_the_longest_name_reach_objects_that_the_api_server_accepts() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let scheduling = json!({
        "imagePullSecrets": [{"name": "registry"}],
        "nodeSelector": {"kubernetes.io/os": "linux", "pool": "true"},
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
        "priorityClassName": "system-cluster-critical",
    });
    let others = json!({
        "enabled": true,
        "timeout": "1h30m",
        "image": {"repository": "registry.example.com/operator", "tag": "1.10", "digest": digest, "pullPolicy": "Always"},
        "podLabels": {"team": "1"},
        "podAnnotations": {"note": "a: b"},
    });
    let wait = with(&scheduling.to_string(), &others.to_string());
    // The dot falls where the Job's name is cut.
    let named = |end: &str| format!("{{name: {}.{}{end}, wait: {wait}}}", "a".repeat(41), "b".repeat(210));
    let manifests = succeeded(try_render(&named("x")));
    let t = shared_cluster!();
    t.kubectl("apply --dry-run=server --validate=strict -n default -f -", &manifests);

    let job_x = job(&named("x"));
    assert_ne!(job_x["metadata"]["name"], job(&named("y"))["metadata"]["name"]);
    let pod = &job_x["spec"]["template"];
    for (field, value) in scheduling.as_object().unwrap() {
        assert_eq!(&pod["spec"][field], value);
    }
    assert_eq!(pod["metadata"]["labels"]["team"], "1");
    assert_eq!(pod["metadata"]["annotations"], json!({"linkerd.io/inject": "disabled", "note": "a: b"}));
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container["image"], format!("registry.example.com/operator:1.10@{digest}"));
    assert_eq!(container["imagePullPolicy"], "Always");
    assert!(items(&container["args"]).contains(&json!("--timeout=1h30m")));
}

/// Waits until a running pod of the release `app`'s Job, other than `except`, has logged this. Returns its name.
fn pod_that_logs(t: &Node, fact: &str, except: &str) -> String {
    eventually(&format!("the Job to log {fact:?}"), || {
        let pods = t.list("/api/v1/namespaces/$NS/pods?fieldSelector=status.phase=Running");
        let name = pods.iter().map(|pod| text(&pod["metadata"]["name"])).find(|name| *name != except)?;
        t.try_kubectl(&format!("logs {name}"), b"").ok()?.contains(fact).then(|| name.to_owned())
    })
}

#[test]
fn helm_3_waits_on_install_upgrade_and_rollback_and_fails_with_the_cause() {
    let helm = pinned("helm3");
    let t = real_node!();
    t.install_crd();
    t.kubectl("label namespace $NS pod-security.kubernetes.io/enforce=restricted", "");
    let helm = |arguments: &str, manifest: &str| {
        let values = format!("manifests: [{manifest}]");
        helm.try_with_input(&t.render(&format!("{arguments} --namespace $NS --timeout 2m")), &values)
    };
    let upgrade = |manifest: &str| helm("upgrade --install app charts/bundle -f -", manifest);
    let (settings, job) = (t.object("ConfigMap settings"), t.object("Job app-bundle-wait"));

    // There is no operator yet, and an eviction does not end the wait.
    let operator = thread::scope(|scope| {
        let installing = scope.spawn(|| upgrade(&config_map("settings", "colour: red")));
        let first = pod_that_logs(&t, "operator", "");
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": first}});
        t.request("POST", &format!("/api/v1/namespaces/$NS/pods/{first}/eviction"), &eviction);
        pod_that_logs(&t, "operator", &first);
        assert!(!installing.is_finished());
        let operator = t.start_operator();
        succeeded(installing.join().unwrap());
        operator
    });
    assert_eq!(settings.field("/data/colour"), "red");
    job.wait_gone();

    let may = |request: &str| {
        t.try_kubectl(&format!("auth can-i {request} --as system:serviceaccount:$NS:app-bundle-wait"), b"").is_ok()
    };
    assert!(may("get manifestbundles/app"));
    for request in ["get manifestbundles/other", "list manifestbundles", "patch manifestbundles/app", "get secrets"] {
        assert!(!may(request), "the Job may {request}");
    }

    // The revision comment is a new generation, but no reason to write to an object.
    let audit = t.audit();
    upgrade(&config_map("settings", "colour: red")).unwrap();
    assert_eq!(t.existing_bundle("app").status().generation, 2);
    let is_write = |event: &Value| event["objectRef"]["name"] == "settings" && event["verb"] == "patch";
    assert_eq!(audit.events().into_iter().find(is_write), None);

    upgrade(&config_map("settings", "colour: blue")).unwrap();
    assert_eq!(settings.field("/data/colour"), "blue");
    let failure = upgrade(&with(&config_map("settings", ""), "dat: {a: b}")).unwrap_err();
    let cause = t.existing_bundle("app").wait_stalled("Rejected").message();
    assert_names(&failure, &["UPGRADE FAILED", &cause]);
    let pods = t.list("/api/v1/namespaces/$NS/pods?labelSelector=job-name=app-bundle-wait");
    let ended = pods.iter().map(|pod| &pod["status"]["containerStatuses"][0]["state"]["terminated"]);
    assert_names(&ended.map(|state| text(&state["message"])).collect::<String>(), &["Stalled", &cause]);

    // The Stalled status of the last generation does not fail the rollback.
    operator.kill();
    thread::scope(|scope| {
        let rolling_back = scope.spawn(|| helm("rollback app 1", ""));
        pod_that_logs(&t, "operator", "");
        let _operator = t.start_operator();
        succeeded(rolling_back.join().unwrap());
        assert_eq!(settings.field("/data/colour"), "red");

        helm("uninstall app --wait", "").unwrap();
    });
    for kind in ["ServiceAccount", "Role", "RoleBinding"] {
        t.object(&format!("{kind} app-bundle-wait")).wait_gone();
    }
}

#[test]
fn helm_3_takes_a_failed_edit_back_whole_and_fails_on_a_field_that_it_did_not_set() {
    let helm = pinned("helm3");
    let t = real_node!();
    t.install_crd();
    let _operator = t.start_operator();
    let upgrade = |values: &Value| {
        let arguments = t.render("upgrade --install app charts/bundle --namespace $NS --timeout 2m -f -");
        helm.try_with_input(&arguments, &values.to_string())
    };
    let (bundle, settings) = (t.existing_bundle("app"), t.object("ConfigMap settings"));
    let good = json!({
        "manifests": [config_map("settings", "url: '${URL}', debug: 'on'")],
        "values": [{"name": "URL", "value": "prod"}],
        "overrides": [{"target": {"name": "settings"}, "patch": {"data": {"debug": null}}}],
        "deletionPolicy": "Orphan",
    });
    upgrade(&good).unwrap();
    let spec = || with(&bundle.field("/spec").to_string(), "manifests: null");
    let good_spec = spec();

    let pod = t.yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: web},
                       spec: {containers: [{name: web, image: 'localhost/absent:1'}]}}",
    );
    let failure = upgrade(&json!({
        "manifests": [good["manifests"][0], pod],
        "values": [{"name": "URL", "value": "staging"}],
        "progressDeadline": "5s",
        "driftPolicy": "Report",
    }));
    assert_names(&failure.unwrap_err(), &["UPGRADE FAILED", "Stalled", "cannot pull localhost/absent:1"]);

    // Helm 3 compares with the last revision that succeeded, so it sends none of these fields itself.
    upgrade(&good).unwrap();
    assert_eq!(spec(), good_spec);
    assert_eq!(settings.field("/data"), json!({"url": "prod"}));
    t.object("Pod web").wait_gone();

    // What a person has set is not undone, and a field that the server drops is not passed over.
    bundle.patch("spec: {prune: false, suspend: true}");
    let failure = upgrade(&t.yaml(&with(&good.to_string(), "images: [{name: a, newTag: b, newNme: c}]"))).unwrap_err();
    assert_names(&failure, &["UPGRADE FAILED", "in spec.images[0].newNme, spec.prune;"]);
    assert_eq!([bundle.field("/spec/prune"), bundle.field("/spec/suspend")], [false, true]);
}

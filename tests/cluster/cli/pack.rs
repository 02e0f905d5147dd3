use std::fs;

use super::{bulk, login, run::noisy_config_maps};
use crate::support::*;

#[test]
fn a_pack_updates_an_earlier_one_from_inline_to_sources_and_back() {
    let t = shared_cluster!();
    let (bundle, settings) = (t.existing_bundle("app"), t.object("ConfigMap settings"));
    let small = |colour| config_map("settings", &format!("colour: {colour}"));
    t.pack_and_apply("app", &small("red"));
    assert_eq!(bundle.wait_ready().ready, "1/1");
    let uid = settings.uid();

    t.pack_and_apply("app", &[small("green"), bulk(), login("hunter2")].join("\n---\n"));
    assert_eq!(bundle.wait_ready().ready, "5/5");
    assert_eq!(settings.field("/data/colour"), "green");
    assert_eq!(t.object("Secret login").field("/data/password"), "aHVudGVyMg==");

    t.pack_and_apply("app", &small("blue"));
    assert_eq!(bundle.wait_ready().ready, "1/1");
    assert_eq!((settings.uid(), settings.field("/data/colour")), (uid, "blue".into()));
    t.object("Secret login").wait_gone();
}

#[test]
fn plain_kubectl_apply_accepts_packs_at_the_edge_of_its_limit() {
    let t = shared_cluster!();
    // kubectl writes each `<` as six bytes.
    let markup = config_map("markup", &format!("page: '{}'", "<".repeat(60_000)));
    for (name, input) in [("markup", markup), ("noise", noisy_config_maps(1, 185))] {
        t.pack_and_apply(name, &input);
        t.existing_bundle(name).wait_ready();
    }
}

#[test]
fn awkward_values_arrive_unchanged_whichever_way_they_travel() {
    let t = shared_cluster!();
    let words = "yes n ~ null 0644 0o7 0x1F 1_000 1e3 +.5 1:30 2026-01-01 = << .inf - ? # @ % ! *a &a {{x}} ${X} é😀";
    let texts = ["", " a ", "a\n", "\n a\n\n", "a\n---\nb", "a\r\nb", "\ta\n\tb\n", "a: b #c", "a \nb "];
    let unusual = ["\u{7f}\u{85}", "a \u{2028} b\nc", "\u{feff}", "\u{1b}[0m\n"];
    let values = words.split(' ').chain(texts).chain(unusual);
    let specs: Vec<_> = values.map(|text| json!({"value": text, text: [text]})).collect();
    let specs = [specs, vec![json!({"list": [{"a": null}], "big": 9_007_199_254_740_993_i64, "small": 1e-7})]].concat();
    let object = |(number, spec)| {
        let (api_version, metadata) = (t.render("$NS.example.com/v1"), json!({"name": format!("w{number:02}")}));
        json!({"apiVersion": api_version, "kind": "Widget", "metadata": metadata, "spec": spec}).to_string()
    };
    let widgets = t.render(&widget_crd()) + &specs.iter().enumerate().map(object).collect::<String>();
    let assert_arrived = || {
        t.existing_bundle("odd").wait_ready();
        let live = t.list("/apis/$NS.example.com/v1/namespaces/$NS/widgets");
        assert_eq!(live.iter().map(|widget| widget["spec"].clone()).collect::<Vec<_>>(), specs);
    };

    t.pack_and_apply("odd", &widgets);
    assert_arrived();
    t.plugin("apply odd -f -", &(noisy_config_maps(1, 150) + &widgets)).exits(0);
    assert_arrived();
    t.plugin("apply odd -f -", &widgets).exits(0);
    assert_arrived();
}

#[test]
fn a_kustomization_is_built() {
    let t = shared_cluster!();
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!("plan -k {}", folder.path().display());
    fs::write(folder.path().join("kustomization.yaml"), "namePrefix: dev-\nresources: [settings.yaml]").unwrap();
    t.plugin(&arguments, "").exits(2).says(&["kubectl kustomize", "settings.yaml"]);
    fs::write(folder.path().join("settings.yaml"), config_map("settings", "")).unwrap();
    t.plugin(&arguments, "").exits(0).says(&[&t.render("ConfigMap $NS/dev-settings")]);
}

use std::io::read_to_string;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{SHOP, documents, piped, run::noisy_config_maps};

const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}";

/// The sources and the bundle.
fn pack(arguments: &str, input: &str) -> (Vec<Value>, Value) {
    let list = piped(&format!("pack {arguments} -o json"), input).exits(0).json();
    let (bundle, sources) = list["items"].as_array().unwrap().split_last().unwrap();
    (sources.to_vec(), bundle.clone())
}

fn unpacked(source: &Value) -> String {
    let data = source.get("binaryData").unwrap_or(&source["data"]);
    let bytes = BASE64_STANDARD.decode(data["manifests.json.gz"].as_str().unwrap()).unwrap();
    read_to_string(flate2::read::GzDecoder::new(&bytes[..])).unwrap()
}

#[test]
fn small_input_stays_inline_and_flags_set_the_spec() {
    let flags = "-n apps --target-namespace shop --service-account deployer --depends-on db,infra/certs \
                 --prune=false --deletion-policy Orphan --progress-deadline 90s";
    let spec = json!({
        "manifests": documents(SHOP),
        "manifestsFrom": [],
        "targetNamespace": "shop",
        "serviceAccountName": "deployer",
        "dependsOn": [{"name": "db"}, {"namespace": "infra", "name": "certs"}],
        "prune": false,
        "deletionPolicy": "Orphan",
        "progressDeadline": "1m30s",
    });
    let metadata = json!({"name": "shop", "namespace": "apps"});
    let expected = json!({"apiVersion": "manifestbundle.dev/v1alpha1", "kind": "ManifestBundle", "metadata": metadata, "spec": spec});
    assert_eq!(documents(&piped(&format!("pack shop {flags}"), SHOP).exits(0).stdout), [expected]);
}

#[test]
fn large_input_is_split_between_objects_into_the_same_bytes_every_time() {
    let input = noisy_config_maps(7, 70);
    let (sources, bundle) = pack("big", &input);
    assert!(sources.len() >= 3 && sources.iter().all(|source| source.to_string().len() < 256 << 10));
    assert!(sources.iter().map(unpacked).all(|text| text.ends_with("}\n")));
    assert!(sources.iter().map(unpacked).collect::<String>() == input);
    assert_eq!(bundle["spec"]["manifestsFrom"].as_array().unwrap().len(), sources.len());
    assert!(pack("big", &input) == (sources, bundle));
}

#[test]
fn secrets_go_only_into_a_secret_whose_hash_cannot_be_reproduced() {
    let input = format!("{SHOP}---\n{SECRET}");
    let [(sources, bundle), (_, again)] = [(); 2].map(|()| pack("shop", &input));
    assert_eq!(bundle["spec"]["manifests"], json!(documents(SHOP)));
    assert_eq!((sources.len(), &sources[0]["kind"]), (1, &json!("Secret")));
    assert!(unpacked(&sources[0]).contains(&BASE64_STANDARD.encode("hunter2")));
    assert_ne!(bundle["spec"]["manifestsFrom"][0]["sha256"], again["spec"]["manifestsFrom"][0]["sha256"]);
}

#[test]
fn a_secret_from_helm_comes_with_the_way_to_keep_its_values() {
    piped("pack app", format!("# Source: db/templates/a.yaml\n{SECRET}")).exits(0).says(&["login", "--dry-run=server"]);
    piped("pack app", SECRET).exits(0).never_says(&["Helm"]);
}

#[test]
fn an_object_that_no_source_can_hold_is_named() {
    piped("pack big", noisy_config_maps(1, 300)).exits(2).says(&["ConfigMap noise-0", "--server-side"]);
    assert_eq!(pack("big --server-side", &noisy_config_maps(1, 300)).0.len(), 1);
    piped("pack big --server-side", noisy_config_maps(1, 1100)).exits(2).says(&["ConfigMap noise-0", "1024 KiB"]);
}

#[test]
fn names_are_checked_and_long_ones_are_cut_to_fit() {
    piped("pack Shop", SHOP).exits(2).says(&["lower-case"]);
    let (sources, _) = pack(&format!("{}a", "a.".repeat(126)), SECRET);
    let metadata = &sources[0]["metadata"];
    let [name, label] = [&metadata["name"], &metadata["labels"]["manifestbundle.dev/source-of"]].map(Value::as_str);
    assert!(name.is_some_and(|name| name.len() <= 253 && !name.contains(".-")), "{metadata}");
    assert!(label.is_some_and(|label| label.len() <= 63), "{metadata}");
}

#[test]
fn a_value_for_a_secret_goes_into_a_secret_unless_the_manifests_make_it_public() {
    let input = "{apiVersion: v1, kind: Secret, metadata: {name: '${ENV}'}, stringData: {url: '${ENV}:${PW}'}}";
    for flags in ["", " --validate=false"] {
        let (sources, bundle) = pack(&format!("app --value PW=hunter2 --value ENV=prod{flags}"), input);
        let reference = &bundle["spec"]["values"][0]["secret"];
        assert_eq!((&sources[1]["kind"], &sources[1]["metadata"]["name"]), (&json!("Secret"), &reference["name"]));
        assert_eq!(sources[1]["data"], json!({reference["key"].as_str().unwrap(): BASE64_STANDARD.encode("hunter2")}));
        assert_eq!(bundle["spec"]["values"][1], json!({"name": "ENV", "value": "prod"}));
        assert!(!bundle.to_string().contains("hunter2"));
    }
    piped("pack app --value ENV=prod", input).exits(0).says(&["ENV", "public"]);

    let whole = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: '${ALL}'}";
    piped(r#"pack app --value ALL={"a":"hunter2"}"#, whole).exits(2).says(&["ALL"]).never_says(&["hunter2"]);
}

#[test]
fn a_private_value_keeps_its_bytes_and_a_mistyped_one_is_not_printed() {
    let input = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: '${KEY}'}}";
    // This is the value in base64.
    piped(r#"pack app --value KEY={"b":1.10,"a":2}"#, input).exits(0).says(&["eyJiIjoxLjEwLCJhIjoyfQ=="]);
    piped("pack app --value KEY:hunter2", input).exits(2).says(&["NAME=VALUE"]).never_says(&["hunter2"]);
}

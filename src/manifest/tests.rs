use std::io::Write;

use serde_json::{Value, json};

use super::{
    limits::{MAX_DEPTH, MAX_OBJECTS},
    *,
};
use crate::{api::Reason, util::json::Lenient};

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Value>, Invalid> {
    let mut reader = Reader::default();
    reader.read(Input::named("in.yaml"), bytes.as_ref())?;
    Ok(reader.manifests.iter().map(|manifest| manifest.value()).collect())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    let mut wrong = Vec::new();
    for line in include_str!("../../tests/data/yaml-cases.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let expected = match case["name"].text() {
            // Where kubectl rounds, drops a document or refuses valid YAML, we do not.
            "9223372036854775808" => json!([9_223_372_036_854_775_808_u64]),
            "... bare" => json!([1, 2]),
            "--- inline" => json!([1]),
            _ => case["x"].clone(),
        };
        let objects = read(case["input"].text());
        let found = objects.map_or(Value::Null, |objects| objects.iter().map(|object| object["x"].clone()).collect());
        if found != expected {
            wrong.push(format!("{}: {found}, not {expected}", case["name"]));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let text = format!("{HEAD}data:\n  k: |\n    é\n    ---\n");
    let expected = read(&text).unwrap();
    assert_eq!(expected[0]["data"]["k"], "é\n---\n");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let as_list = json!({"apiVersion": "v1", "kind": "List", "items": expected});
    let forms = [
        gzip(&utf16),
        utf16,
        gzip(format!("\u{feff}{text}").as_bytes()),
        text.replace('\n', "\r\n").into(),
        serde_json::to_vec_pretty(&as_list).unwrap(),
        serde_json::to_vec(&expected).unwrap(),
    ];
    for form in forms {
        assert_eq!(read(form).unwrap(), expected);
    }
}

#[test]
fn bytes_that_are_not_text_get_the_same_error_with_gzip_as_without() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let cases = [
        (utf16(&format!("\u{feff}{HEAD}a: [")), "line 4"),
        ([utf16(&format!("\u{feff}{HEAD}")), vec![0x00, 0xd8]].concat(), "not UTF-8 text"),
        (b"kind: Gr\xfc\xdf".into(), "not UTF-8 text"),
        // Without its mark, UTF-16 is UTF-8 that is full of NULs.
        (utf16(HEAD), "not UTF-8 text"),
    ];
    for (bytes, expected) in cases {
        let message = read(&bytes).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert_eq!(read(gzip(&bytes)).unwrap_err().to_string(), message);
    }
}

/// A file that was cut there would lose its later objects, and those would be pruned.
#[test]
fn a_nul_is_refused_wherever_it_is() {
    let yaml = format!("# a\n{HEAD}data:\n  a: 'b' # c\n  d: |\n    e\n  f: \"g\"\n  h: >\n    i\n...\n---\n{HEAD}");
    let json = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}).to_string().repeat(2);
    for text in [yaml, json] {
        assert_eq!(read(&text).unwrap().len(), 2);
        for at in 0..=text.len() {
            let broken = format!("{}\0{}", &text[..at], &text[at..]);
            assert!(read(&broken).is_err(), "{broken:?}");
        }
    }
}

#[test]
fn an_export_loses_what_the_server_wrote() {
    let export = "{apiVersion: v1, kind: Secret, status: {a: 1}, stringData: {k: hi}, data: null, metadata: {name: a, \
        uid: u, resourceVersion: '1', creationTimestamp: null, managedFields: [{}], labels: null, annotations: \
        {kubectl.kubernetes.io/last-applied-configuration: x}}}";
    let clean = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"k": "aGk="}});
    assert_eq!(read(export).unwrap(), [clean]);
}

#[test]
fn placeholders_are_left_out() {
    let objects = read(
        "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, \
         webhooks: [{rules: [], clientConfig: {caBundle: Cg==}}, {clientConfig: {caBundle: eA==}}]}",
    );
    assert_eq!(objects.unwrap()[0]["webhooks"], json!([{"clientConfig": {}}, {"clientConfig": {"caBundle": "eA=="}}]));
}

#[test]
fn an_error_names_its_place_and_cause() {
    let cases = [
        ("a: [1", "document 2, line 5"),
        ("apiVersion: v1\nmetadata: {name: a}", "document 2, line 5, column 1: the object has no kind"),
        ("apiVersion: v1\nkind: Pod", "Pod has no metadata.name"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {name: 5}", "must be a string; quote it"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {name: ../x}", "may not be"),
        ("apiVersion: ../v1\nkind: Pod\nmetadata: {name: x}", "neither VERSION nor GROUP/VERSION"),
        ("name: {{ .Values.name }}", "render it first"),
        ("hello", "not a Kubernetes object"),
    ];
    for (second, expected) in cases {
        let message = read(format!("{HEAD}---\n{second}")).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn input_past_a_limit_is_too_large() {
    let nested = |levels| format!("{HEAD}x: {}{}", "[".repeat(levels), "]".repeat(levels));
    assert!(read(nested(MAX_DEPTH - 1)).is_ok());
    let deep_by_alias = format!("{HEAD}a: &a {0}{1}\nb: {0}*a{1}", "[".repeat(150), "]".repeat(150));
    let inputs: [Vec<u8>; 7] = [
        nested(MAX_DEPTH).into(),
        nested(100_000).into(),
        ("[".repeat(100_000) + &"]".repeat(100_000)).into(),
        "- ".repeat(100_000).into(),
        deep_by_alias.into(),
        format!("{HEAD}---\n").repeat(MAX_OBJECTS + 1).into(),
        gzip(&vec![b' '; 1 << 20]).repeat(65),
    ];
    for input in inputs {
        assert_eq!(read(input).unwrap_err().reason, Reason::TooLarge);
    }
}

#[test]
fn a_key_that_a_list_repeats_is_merged_to_the_same_effect() {
    let cases = [
        ("env: [{name: A, value: '1'}, {name: B}, {name: A, value: '2'}]", "env: [{name: B}, {name: A, value: '2'}]"),
        (
            "env: [{name: A, value: x}, {name: B, value: $(A)}, {name: A, value: '$(A):y'}]",
            "env: [{name: B, value: x}, {name: A, value: 'x:y'}]",
        ),
        (
            "ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP, name: a}]",
            "ports: [{containerPort: 80, protocol: TCP, name: a}]",
        ),
        (
            "ports: [{containerPort: 80, name: a}, {containerPort: 80, name: b}]",
            "ports: [{containerPort: 80, name: a}, {containerPort: 80, name: b, protocol: ''}]",
        ),
    ];
    let pod = |container| {
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{{container}}}]}}}}")
    };
    for (given, expected) in cases {
        let mut reader = Reader::default();
        reader.read(Input::named("in.yaml"), pod(given).as_bytes()).unwrap();
        assert_eq!(reader.manifests[0].value(), serde_saphyr::from_str::<Value>(&pod(expected)).unwrap());
        assert!(reader.warnings[0].message.contains("twice"), "{given}");
    }
}

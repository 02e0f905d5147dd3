//! Files as people really save them give the same result as a clean file, or a message that names the cause.

use std::io::Write;

use serde_json::{Value, json};

use crate::{Desk, SHOP, documents, piped};

/// Unlike a plan, a pack shows every value that was read.
fn packed(input: impl AsRef<[u8]>) -> String {
    piped("pack shop", input).exits(0).stdout
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

fn exported(mut object: Value) -> Value {
    let last_applied = json!({"kubectl.kubernetes.io/last-applied-configuration": object.to_string()});
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.extend([
        ("annotations".into(), last_applied),
        ("creationTimestamp".into(), "2026-01-05T10:00:00Z".into()),
        ("managedFields".into(), json!([{"manager": "kubectl"}])),
        ("resourceVersion".into(), "4711".into()),
        ("uid".into(), "0b9f6c1e".into()),
    ]);
    object["status"] = json!({"observedGeneration": 1});
    object
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (objects, crlf) = (documents(SHOP), SHOP.replace('\n', "\r\n"));
    let list = |items: Vec<Value>| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let export = serde_saphyr::to_string(&list(objects.iter().cloned().map(exported).collect())).unwrap();
    let templates =
        SHOP.replace("---\n", "\n---\n# Source: shop/templates/off.yaml\n---\n# Source: shop/templates/a.yaml\n");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(SHOP.as_bytes()).unwrap();
    let forms: [(&str, Vec<u8>); 11] = [
        ("CRLF", crlf.clone().into()),
        ("BOM", format!("\u{feff}{SHOP}").into()),
        ("files with BOMs, joined", SHOP.replace("---\n", "---\n\u{feff}").into()),
        ("UTF-16 from PowerShell", utf16(&crlf, u16::to_le_bytes)),
        ("UTF-16, big-endian", utf16(SHOP, u16::to_be_bytes)),
        ("JSON List", format!("{:#}", list(objects.clone())).into()),
        ("JSON array", json!(objects).to_string().into()),
        ("JSON stream", objects.iter().map(|object| format!("{object:#}\n")).collect::<String>().into()),
        ("kubectl get -o yaml", export.into()),
        ("helm template", format!("---\n# Source: shop/templates/web.yaml\n{templates}").into()),
        ("gzip", gzip.finish().unwrap()),
    ];
    let (plan, pack) = (piped("plan", SHOP).exits(0).stdout, packed(SHOP));
    assert!(pack.contains("Grüß Gott"), "{pack}");
    for (form, bytes) in forms {
        assert_eq!(piped("plan", &bytes).exits(0).stdout, plan, "{form}");
        assert_eq!(packed(&bytes), pack, "{form}");
    }
}

#[test]
fn a_folder_gives_its_manifests_and_nothing_else() {
    let parts: Vec<_> = SHOP.split("---\n").collect();
    let desk = Desk::with(&[
        ("app/a.yaml", parts[0]),
        ("app/b.YML", parts[1]),
        ("app/empty.yaml", ""),
        ("app/more/c.yaml", parts[2]),
        ("app/README.md", "# Shop\nkind: of nice"),
        ("app/.github/workflows/ci.yml", "on: push"),
        ("app/kustomization.yaml", "resources: [a.yaml, ./b.YML]"),
    ]);
    let whole = desk.run("pack shop -R -f app", "").exits(0).says(&["kustomization.yaml is skipped", "-k app"]);
    // The empty file leaves a comment, from which the operator can tell that it must prune nothing.
    let (notes, rest): (Vec<_>, Vec<_>) = whole.stdout.lines().partition(|line| line.contains("empty.yaml"));
    assert_eq!((notes.len(), rest), (1, packed(SHOP).lines().collect()));
    desk.run("plan -f app", "").exits(0).says(&["2 objects"]);
}

#[test]
fn a_kustomization_that_changes_its_files_is_not_silently_left_out() {
    let desk = Desk::with(&[("app/a.yaml", SHOP), ("app/kustomization.yaml", "namespace: prod\nresources: [a.yaml]")]);
    desk.run("plan -f app", "").exits(2).says(&["app/kustomization.yaml", "use -k app"]);
    desk.run("plan -f app/kustomization.yaml", "").exits(2).says(&["-k app"]);
    desk.run("plan -k app", "").exits(2).says(&["needs kubectl on PATH"]);
}

#[test]
fn input_with_no_objects_is_refused_since_applying_it_would_prune() {
    let desk = Desk::with(&[("shop.yaml", SHOP), ("top/inner/shop.yaml", SHOP), ("empty.yaml", "# nothing\n")]);
    desk.run("pack shop -f shop.yaml -f -", "").exits(2).says(&["no objects in standard input"]);
    desk.run("pack shop -f top", "").exits(2).says(&["no objects in the folder top", "-R"]);
    desk.run("pack shop -f empty.yaml", "").exits(2).says(&["no objects in empty.yaml"]);
    desk.run("pack shop -f shop.yaml -f absent.yaml", "").exits(2).says(&["cannot read absent.yaml"]);
}

#[test]
fn an_error_points_at_file_line_and_column_and_shows_the_source() {
    let desk = Desk::with(&[]);
    desk.write("shop.yaml", utf16(&SHOP.replace("Grüß Gott", "Grüß: Gott").replace('\n', "\r\n"), u16::to_le_bytes));
    let run = desk.run("plan -f shop.yaml", "").exits(2);
    assert_eq!(run.stdout, "");
    run.says(&["shop.yaml:26:17", "26 |   GREETING: Grüß: Gott\n   |                 ^"]);
}

#[test]
fn what_is_not_a_manifest_is_named_as_such() {
    piped("plan", "kind: Service\nmetadata:\n  name: {{ .Release.Name }}\n").exits(2).says(&["render it first", ":3:"]);
    piped("plan", "replicaCount: 2\n").exits(2).says(&["has no kind", "replicaCount"]);
    piped("plan", b"kind: Gr\xfc\xdf\n").exits(2).says(&["not UTF-8", "standard input"]);
    piped("plan", SHOP.replacen(": ", ":\u{a0}", 1)).exits(2).says(&["line 1 has a no-break space"]);
    piped("plan", json!([documents(SHOP)[0], {"kind": "Job"}]).to_string()).exits(2).says(&["items[1]: Job has no"]);
    piped("plan", "a: [").exits(2).says(&["standard input:1:"]);
}

#[test]
fn an_error_in_a_secret_shows_no_value() {
    for secret in [
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: hunter2: x\n",
        "data:\n  password: \"hunter2\n---\nkind: ConfigMap\n",
        r#"{"data": {"password": "hunter2"}, "kind": "Secret", "apiVersion": "v1"}"#,
    ] {
        piped("plan", format!("{SHOP}---\n{secret}")).exits(2).says(&["standard input:"]).never_says(&["hunter2"]);
    }
}

#[test]
fn a_likely_slip_is_a_warning_and_fails_only_a_strict_check() {
    let repeated = SHOP.replace("  replicas: 2\n", "  replicas: 2\n  replicas: 3\n");
    piped("plan", &repeated).exits(0).says(&["warning", "\"replicas\" is repeated", "standard input:8:3"]);
    piped("plan", SHOP.replace("Deployment", "deployment")).exits(0).says(&["should be written Deployment"]);
    piped("plan", SHOP.replace("namespace: shop", "namespace: Shop")).exits(0).says(&["\"Shop\", which cannot be"]);
    piped("plan --strict", &repeated).exits(2);
}

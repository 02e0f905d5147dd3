use serde_json::{Value, json};

use super::{
    patch::{Change, give_back},
    patch_record::PatchRecord,
};
use crate::{api::BundleKey, engine::testing::yaml, util::json::Lenient};

const KEY: &str = "key";

fn key_of(_: &BundleKey) -> Option<String> {
    Some(KEY.into())
}

/// Each step is a bundle with its patch, or else a manager with its edit to `spec`.
fn after(start: &str, steps: &[(&str, &str)]) -> Value {
    let owner = |manager: &str, spec: &Value| {
        let set: Value = spec.fields().map(|(key, _)| (format!("f:{key}"), json!({}))).collect();
        json!([{"manager": manager, "operation": "Update", "fieldsV1": {"f:spec": set}}])
    };
    let mut object = json!({"metadata": {"managedFields": owner("kubectl-create", &yaml(start))}, "spec": yaml(start)});
    for (who, spec) in steps {
        let mut patch = if spec.is_empty() { json!({}) } else { json!({"spec": yaml(spec)}) };
        if who.len() > 1 {
            patch.set(&["metadata", "managedFields"], owner(who, &yaml(spec)));
            json_patch::merge(&mut object, &patch);
            continue;
        }
        let bundle = BundleKey::new("shop", who);
        let (own, others): (Vec<_>, Vec<_>) = PatchRecord::all(&object, key_of).partition(|it| it.bundle == bundle);
        let own =
            own.into_iter().next().unwrap_or(PatchRecord { bundle, serial: 0, fields: Vec::new(), key: KEY.into() });
        let change = Change::new(&object, &patch, &own, &others, &[]);
        json_patch::merge(&mut object, &change.patch);
        for (key, _) in change.patch["spec"].fields() {
            object["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"].remove_key(&format!("f:{key}"));
        }
        let patch = give_back(&object, &change.record(&object));
        json_patch::merge(&mut object, &patch);
    }
    object
}

#[test]
fn once_its_patches_have_left_an_object_is_as_it_would_have_been_without_them() {
    let rows: [(&str, &[_], &str); 14] = [
        ("x: 1, y: 2", &[("a", "x: 3, y: null, z: [4]")], "x: 1, y: 2"),
        ("x: 1", &[("a", "x: 2"), ("a", "x: 3")], "x: 1"),
        ("x: {k: 1}", &[("a", "x: 2"), ("a", "x: {j: 3}")], "x: {k: 1}"),
        ("x: 1", &[("a", "x: {j: 3}"), ("a", "x: {k: 4}")], "x: 1"),
        ("x: 1, e: {}", &[("a", "m: {n: {o: 1}}, e: {f: 2}, g: {}, h: {i: null}")], "x: 1, e: {}"),
        ("x: 1", &[("a", "m: {a: 1}"), ("b", "m: {b: 2}")], "x: 1"),
        ("x: 1", &[("a", "x: 2"), ("b", "x: 2")], "x: 1"),
        ("x: 1", &[("a", "x: 2"), ("b", "x: 2"), ("a", "x: 3"), ("b", "x: 3")], "x: 1"),
        ("x: 1", &[("a", "m: {a: 1}"), ("owner", "m: {b: 2}")], "x: 1, m: {b: 2}"),
        ("x: 1", &[("a", "x: 2"), ("kubectl-edit", "x: 3")], "x: 3"),
        ("x: 1", &[("a", "x: 2"), ("kubectl-edit", "x: 3"), ("a", "x: 2")], "x: 1"),
        ("x: 1", &[("a", "x: 2"), ("kubectl-create", "x: 3"), ("a", "x: 2")], "x: 3"),
        ("x: 1", &[("a", "x: 2"), ("controller", "x: 3"), ("a", "x: 2")], "x: 3"),
        ("x: 1", &[("a", "x: 2"), ("b", "x: 2"), ("controller", "x: 3"), ("a", "x: 2")], "x: 3"),
    ];
    for (start, steps, end) in rows {
        for leaving in [[("a", ""), ("b", "")], [("b", ""), ("a", "")]] {
            let object = after(start, &[steps, &leaving].concat());
            assert_eq!(object["spec"], yaml(end), "{steps:?} {leaving:?}");
            assert_eq!(object["metadata"]["annotations"], json!({}), "{steps:?}");
        }
    }
}

#[test]
fn a_field_goes_back_as_soon_as_no_patch_has_it() {
    let rows: [(&[_], &str); 4] = [
        (&[("a", "x: 3, y: null, z: {k: null}")], "x: 3"),
        (&[("a", "x: 3, y: null"), ("a", "x: 3")], "x: 3, y: 2"),
        (&[("a", "x: 3"), ("b", "y: 4"), ("a", "")], "x: 1, y: 4"),
        (&[("a", "x: 3"), ("b", "x: 3"), ("a", "")], "x: 3, y: 2"),
    ];
    for (steps, end) in rows {
        assert_eq!(after("x: 1, y: 2", steps)["spec"], yaml(end), "{steps:?}");
    }
}

#[test]
fn the_latest_earlier_value_is_put_back_even_if_only_the_copy_of_another_record_has_it() {
    let both = [("a", "x: 2"), ("b", "x: 2")];
    let record =
        |object: &Value, name: &str| PatchRecord::all(object, key_of).find(|it| it.bundle.name == name).unwrap();
    let outdated = after("x: 1", &both);
    let live = after("x: 1", &[&both[..], &[("controller", "x: 3"), ("b", "x: 2")]].concat());
    for (of_own, of_lost) in [(&outdated, &live), (&live, &outdated)] {
        let change = Change::new(&live, &json!({}), &record(of_own, "a"), &[], &[record(of_lost, "b")]);
        assert_eq!(change.patch, json!({"spec": {"x": 3}}));
    }
}

#[test]
fn a_record_counts_only_with_its_seal_and_with_no_field_inside_another() {
    let object = after("x: {a: 1}", &[("a", "x: {a: 2}")]);
    let count = |object: &Value| PatchRecord::all(object, key_of).count();
    let forged: Value = serde_json::from_str(&object.to_string().replace(r#"earlier\":1"#, r#"earlier\":9"#)).unwrap();
    assert_eq!([count(&object), count(&forged)], [1, 0]);

    let mut record = PatchRecord::all(&object, key_of).next().unwrap();
    record.fields.push(record.fields[0].clone());
    record.fields[1].path.pop();
    let mut nested = json!({});
    record.add_to(&mut nested);
    assert_eq!(count(&nested), 0);
}

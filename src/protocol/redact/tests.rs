use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::{
    engine::testing::yaml,
    manifest::{Input, Manifest, Reader, SecretValue},
};

fn manifest(text: &str, salt: Option<&str>, values: &[&str]) -> Manifest {
    let mut reader = Reader::default();
    let input = Input { salt: salt.map(String::from), ..Input::default() };
    reader.read(input, yaml(text).to_string().as_bytes()).unwrap();
    Manifest { secret_values: values.iter().map(|text| value(text)).collect(), ..(*reader.manifests[0]).clone() }
}

fn value(text: &str) -> Arc<SecretValue> {
    Arc::new(SecretValue { text: text.into(), salt: "salt".into() })
}

fn secret(data: &str) -> Manifest {
    manifest(&format!("apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{{data}}}"), None, &[])
}

fn of_values(values: &[&str]) -> Secrets {
    Secrets::of([], values.iter().map(|text| value(text)), &[])
}

fn id(kind: &str, name: &str) -> ObjectId {
    ObjectId::new("", kind, "shop", name)
}

#[test]
fn a_refusal_of_a_secret_keeps_none_of_its_values() {
    let redactor = Redactor::of(Secrets::of([&secret(r#"a: "hun\"ter2", pin: "42""#)], [], &[]));
    let denial = Failure::new(Class::Denied("w".into()), r#"no hun"ter2, "hun\"ter2", aHVuInRlcjI= or 42 in 1420"#);
    assert_eq!(redactor.describe(&id("Secret", "s"), &denial), r#"no ***, "***", *** or *** in 1420"#);
    let malformed = Failure::new(Class::Rejected, ".stringData: expected map, got &{[1.2e+06]}");
    assert_eq!(redactor.describe(&id("Secret", "s"), &malformed), ".stringData: expected map, got ***");
}

#[test]
fn only_the_shortest_values_are_left_in_a_text_about_something_else() {
    let private =
        manifest("apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {a: http, b: hunter2}", Some("s"), &[]);
    let redactor = Redactor::of(Secrets::of([&secret("pin: '4821', count: '3'"), &private], [value("x9")], &[]));
    let text = "4821, 3, x9, http, hunter2";
    assert_eq!(redactor.mask(text), "***, 3, ***, http, ***");
    assert_eq!(redactor.mask_about(&id("Secret", "s"), text), "***, ***, ***, http, ***");
    assert_eq!(redactor.mask_about(&id("Pod", "p"), text), "***, 3, ***, ***, ***");
}

#[test]
fn a_line_or_a_part_of_a_value_is_masked_by_itself() {
    let redactor = Redactor::of(of_values(&["pg://app:hunter2@db/shop", "first line\nsecond line", "eleven, twelve"]));
    assert_eq!(redactor.mask("hunter2, second line, twelve, app"), "***, ***, ***, app");
}

#[test]
fn a_manifest_loses_a_copied_password_and_keeps_its_ordinary_words() {
    let login = secret(r#"user: root, password: tr0ub4dor, file: "enabled: true\nlevel: 3""#);
    let redactor = Redactor::of(Secrets::of([&login], [], &[]));
    assert_eq!(redactor.mask_copies("db://root:tr0ub4dor@db, enabled: true"), "db://root:***@db, enabled: true");
}

#[test]
fn a_name_in_the_inventory_stays_readable_although_a_secret_has_it_too() {
    let database = manifest("apiVersion: apps/v1, kind: StatefulSet, metadata: {name: postgres-main}", None, &[]);
    let login = secret("user: postgres, database: shop, password: hunter2");
    let redactor = Redactor::of(Secrets::of([&login, &database], [], &["shop"]));
    assert_eq!(redactor.mask("StatefulSet shop/postgres-main: hunter2"), "StatefulSet shop/postgres-main: ***");
}

#[test]
fn a_value_that_is_part_of_a_name_is_spared_only_inside_that_name() {
    let page = manifest("apiVersion: apps/v1, kind: Deployment, metadata: {name: shopadmin-ui}", None, &[]);
    let login = secret("password: shopadmin");
    let mut redactor = Redactor::of(Secrets::of([&login, &page], [], &[]));
    let text = "pod shopadmin-ui-0 has tried shopadmin, and shopadmin-x";
    assert_eq!(redactor.mask(text), "pod shopadmin-ui-0 has tried ***, and ***-x");
    assert_eq!(redactor.mask_copies("db://app:shopadmin@shopadmin-ui"), "db://app:***@shopadmin-ui");

    redactor.replace(Secrets::of([&login], [], &[]));
    assert_eq!(redactor.mask("shopadmin-ui is pruned"), "shopadmin-ui is pruned");
}

#[test]
fn the_ordinary_words_of_a_url_are_no_secrets() {
    let rows = [
        ("https://hooks.example/services/T01/hunter2hunter2hunter2", "services hunter2hunter2hunter2"),
        ("postgresql://app:hunter2@database/orders", "postgresql database orders hunter2"),
        ("amqp://app:hunter2/?hunter3@broker", "broker hunter2 hunter3"),
        ("https://example/create?secrets=hunter2&hunter3==#hunter4", "create secrets hunter2 hunter3 hunter4"),
        ("jdbc:sqlserver://server;password=hunter2", "sqlserver server password hunter2"),
        ("hunter2,https://example/create", "create hunter2"),
    ];
    for (url, words) in rows {
        let redactor = Redactor::of(of_values(&[url]));
        for word in words.split(' ') {
            assert_eq!(redactor.mask(word), if word.starts_with("hunter") { MASK } else { word }, "{url}");
        }
    }
}

#[test]
fn a_token_that_rotates_adds_no_search_and_stays_within_the_room() {
    let token = |number: usize| format!("token-{number:010}");
    let mut redactor = Redactor::default();
    for number in 0..5000 {
        redactor.replace(of_values(&[&token(number)]));
    }
    assert!(redactor.sets(None).len() <= 5);
    assert!(redactor.extra_bytes() < 129 << 10);
    assert_eq!(redactor.mask(&token(3000)), MASK);
    assert_eq!(redactor.mask(&token(0)), *token(0));
}

#[test]
fn a_live_value_is_masked_while_its_secret_has_it_and_then_as_an_older_one() {
    let login = id("Secret", "s");
    let live = |password: &str| Secrets::of_secret(&login, &json!({"stringData": {"password": password}}));
    let large = |seed: usize| (0..10_000).map(|line| format!("{seed}-{line:014}")).collect::<String>();
    let mut redactor = Redactor::of(of_values(&["the-first"]));
    redactor.set_live(&login, live("the-first"));
    for seed in 1..=4 {
        redactor.replace(of_values(&[&large(seed)]));
    }
    assert_eq!(redactor.mask("the-first"), MASK);

    redactor.set_live(&login, live("the-second"));
    redactor.remove_live(&login);
    redactor.replace(of_values(&[&large(4)]));
    assert_eq!(redactor.mask("the-first, the-second"), "***, ***");

    for number in 0..5000 {
        redactor.set_live(&login, live(&format!("{number:016}{number:015}x")));
    }
    assert!(redactor.extra_bytes() < large(3).len() + (129 << 10));
}

#[test]
fn earlier_values_stay_masked_and_only_the_oldest_make_room() {
    let large = |seed: usize| (0..10_000).map(|line| format!("{seed}-{line:014}")).collect::<String>();
    let mut redactor = Redactor::of(of_values(&["the-first"]));
    for next in ["the-second", "the-third", "the-third"] {
        redactor.replace(of_values(&[next]));
    }
    assert_eq!(redactor.mask("the-first, the-second, the-third"), "***, ***, ***");
    for seed in 1..=4 {
        redactor.replace(of_values(&[&large(seed)]));
    }
    assert_eq!(redactor.mask(&large(3)[..64]), "***");
    assert_eq!(redactor.extra_bytes(), large(3).len());
}

#[test]
fn a_value_is_held_once_for_all_the_objects_that_have_it() {
    let lines: String = (0..1000).map(|line| format!("line {line:010}\n")).collect();
    let object =
        |number| manifest(&format!("apiVersion: v1, kind: Pod, metadata: {{name: p{number}}}"), None, &[&lines]);
    let objects: Vec<_> = (0..100).map(object).collect();
    assert!(Secrets::of(&objects, [], &[]).bytes() < 3 * lines.len());
}

#[test]
fn a_live_object_shows_the_values_that_it_had_before() {
    let pod = "apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {url: 'db://app:new@db', image: two, \
               env: [{name: a, value: public}, {name: new}], args: [--x, new]}";
    let live = json!({"spec": {
        "url": "db://app:old-url@db", "image": "one",
        "env": [{"name": "a", "value": "public"}, {"name": "old-name"}], "args": ["--x", "old-argument"],
    }});
    assert_eq!(earlier_values(&manifest(pod, None, &["new"]), &live), ["old-argument", "old-name", "old-url"]);
    let from_a_secret = earlier_values(&manifest(pod, Some("salt"), &[]), &live);
    assert_eq!(from_a_secret, ["old-argument", "old-name", "one", "db://app:old-url@db"]);
}

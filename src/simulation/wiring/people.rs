//! The authors of a story about wiring, and those who change what their bundles read or patch.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    api::State,
    object::patch_record::annotations,
    protocol::request::Propagation,
    simulation::cluster::{
        bundle::Bundle,
        kinds::first_version,
        model::Model,
        object::{IMMUTABLE_KEY, Object},
        wired::{BUNDLES, ROLES, outside, own, password, target},
    },
    util::json::Lenient,
};

const PERSON: &str = "person";
const OWNER: &str = "owner";
pub const EDITED: &str = "edited";

pub struct People {
    /// What the patched object would be without any patch, and without any person's edit.
    pub unpatched: Object,
    /// Otherwise its owner changes it.
    pub edits_by_hand: bool,
    /// How often each bundle has got new content.
    pub contents: [usize; 2],
    lost_password: Option<Object>,
}

impl People {
    pub fn new(model: &mut Model) -> Self {
        let edits_by_hand = model.rng.bool();
        Self { unpatched: Object::default(), edits_by_hand, contents: [0; 2], lost_password: None }
    }

    pub fn act(&mut self, model: &mut Model) {
        let index = model.rng.usize(..2);
        match model.rng.usize(..20) {
            0..=5 => self.write_bundle(model, index),
            6 => delete_bundle(model, BUNDLES[index]),
            7..=10 => change_the_value(model),
            11 => model.store(&outside(), None, PERSON),
            12 => model.store(&target(), None, OWNER),
            13 if model.rng.bool() => {
                self.lost_password = model.object(&password()).cloned().or(self.lost_password.take());
                model.store(&password(), None, PERSON);
            }
            14..=15 => _ = self.help(model),
            16 => replace_the_records(model),
            _ => self.change_the_target(model),
        }
    }

    pub fn write_bundle(&mut self, model: &mut Model, index: usize) {
        let name = BUNDLES[index];
        let spec = spec(model, name);
        let uid = model.next_uid();
        let bundle = model.storage.bundles.entry(name.into()).or_insert_with(|| Bundle { uid, ..Bundle::default() });
        if !bundle.is_deleting && bundle.spec != spec {
            (bundle.spec, bundle.generation) = (spec, bundle.generation + 1);
            self.contents[index] += 1;
            model.trace(|| format!("edit {name}: {}", model.storage.bundles[name].spec));
            model.bundle_changed(name);
        }
    }

    fn change_the_target(&mut self, model: &mut Model) {
        match model.object(&target()).cloned() {
            Some(mut object) if self.edits_by_hand => {
                let key = model.rng.choice(["first", "second", "shared", "unwanted"]).unwrap();
                object.merge("kubectl-edit", &json!({"data": {key: EDITED}}));
                model.store(&target(), Some(object), PERSON);
            }
            live => {
                let text = model.next_uid().to_string();
                // Now and then it takes a patch's value for its own.
                let shared = if model.rng.usize(..4) == 0 { "patched" } else { &text };
                let manifest = json!({"data": {"first": text, "shared": shared, "unwanted": text}});
                let mut object = live.unwrap_or_default();
                object.apply(OWNER, &manifest, true).unwrap();
                self.unpatched.apply(OWNER, &manifest, true).unwrap();
                model.store(&target(), Some(object), OWNER);
            }
        }
    }

    /// Mends one thing that only a person can. Returns whether there was any.
    pub fn help(&mut self, model: &mut Model) -> bool {
        let is_stuck = |name: &&str| {
            let id = own("fixed", name);
            let entry = model.bundle(name).and_then(|bundle| bundle.entry(&id));
            let has_another_value =
                model.object(&id).is_some_and(|it| it.field("data", IMMUTABLE_KEY) != fixed(model, it).as_deref());
            has_another_value && entry.is_some_and(|entry| entry.state == State::Failed)
        };
        if model.object(&outside()).is_none() {
            change_the_value(model);
        } else if let Some(name) = BUNDLES.into_iter().find(is_stuck) {
            model.delete(&own("fixed", name), Propagation::Background, PERSON);
        } else if model.object(&target()).is_none() {
            self.change_the_target(model);
        } else if let Some(lost) = self.lost_password.take().filter(|_| model.object(&password()).is_none()) {
            model.store(&password(), Some(Object { uid: 0, ..lost }), PERSON);
        } else {
            return false;
        }
        true
    }
}

/// Takes the records away, or brings back old ones. One that has no copy yet cannot survive this, so it is left alone.
fn replace_the_records(model: &mut Model) {
    let Some(mut object) = model.object(&target()).cloned() else { return };
    let versions = model.changes.iter().filter_map(|change| change.object.as_ref()).filter(|it| it.uid == object.uid);
    let versions: Vec<_> = versions.collect();
    let is_a_wipe = model.rng.bool();
    let old =
        model.rng.choice(versions).filter(|_| !is_a_wipe).map(|old| old.to_json(&target(), "v1")).unwrap_or_default();
    let copies = &model.storage.past.patch_copies;
    let has_a_copy = |record: &str| copies.values().any(|it| it["data"]["record"] == BASE64_STANDARD.encode(record));
    for (name, record) in annotations(&object.to_json(&target(), "v1")) {
        if has_a_copy(record.text()) {
            object.merge(PERSON, &json!({"metadata": {"annotations": {name: old["metadata"]["annotations"][name]}}}));
        }
    }
    model.store(&target(), Some(object), PERSON);
}

/// What the immutable field of this object has to be.
pub fn fixed(model: &Model, object: &Object) -> Option<String> {
    Some(format!("{}-{}", object.field("data", "variant")?, model.object(&outside())?.field("data", "value")?))
}

pub fn change_the_value(model: &mut Model) {
    let mut object = model.object(&outside()).cloned().unwrap_or_default();
    object.merge(PERSON, &json!({"data": {"value": model.next_uid().to_string()}}));
    model.store(&outside(), Some(object), PERSON);
}

pub fn delete_bundle(model: &mut Model, name: &str) {
    if let Some(bundle) = model.storage.bundles.get_mut(name).filter(|bundle| !bundle.is_deleting) {
        bundle.start_deleting(model.now);
        model.trace(|| format!("delete {name}"));
        model.bundle_changed(name);
    }
}

fn spec(model: &mut Model, bundle: &str) -> Value {
    let variant = model.rng.u8(..2).to_string();
    let manifest = |role: &str| {
        let id = own(role, bundle);
        let mut data = match role {
            "source" => json!({}),
            "user" => json!({"outer": "${OUTER}", "inner": "${INNER}"}),
            "login" => json!({"password": "${PASSWORD}"}),
            "hook" => json!({IMMUTABLE_KEY: "${OUTER}", "inner": "${INNER}"}),
            _ => json!({IMMUTABLE_KEY: format!("{variant}-${{OUTER}}")}),
        };
        if role != "user" {
            data["variant"] = variant.as_str().into();
        }
        let annotations = (role == "hook").then(|| json!({"helm.sh/hook": "post-install,post-upgrade"}));
        let metadata = json!({"name": id.name, "annotations": annotations});
        json!({"apiVersion": first_version(&id.group), "kind": id.kind, "metadata": metadata, "data": data})
    };
    let live = |name: &str, object: &str, path: &str| json!({"name": name, "object": {"apiVersion": "v1", "kind": "ConfigMap", "name": object, "path": path}});
    let values = [
        live("OUTER", &outside().name, "{.data.value}"),
        live("INNER", &own("source", bundle).name, "{.data.variant}"),
        json!({"name": "PASSWORD", "secret": {"name": password().name, "key": "key", "generate": {}}}),
    ];
    let fields = [(bundle, json!("from-${INNER}")), ("shared", json!("patched")), ("unwanted", Value::Null)];
    let data: serde_json::Map<_, _> =
        fields.into_iter().filter(|_| model.rng.usize(..3) > 0).map(|(key, value)| (key.into(), value)).collect();
    let patch = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": target().name, "patch": {"data": data}});
    json!({
        "manifests": ROLES.map(manifest),
        "values": values,
        "existing": if data.is_empty() { Vec::new() } else { vec![patch] },
        "overrides": [{"target": {"name": own("fixed", bundle).name}, "recreate": true}],
        "progressDeadline": "24h",
    })
}

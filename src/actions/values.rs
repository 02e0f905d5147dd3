//! Reads the values that come from ConfigMaps and Secrets.

use std::collections::BTreeMap;

use super::{
    caller::Caller,
    host::Host,
    sources::{self, unavailable},
};
use crate::{
    api::NamedValue,
    claims::Identity,
    engine::{BundleBlock, SourceVersion},
    manifest::{Invalid, decode},
    tailor::Values,
};

const MAX_VALUES_BYTES: usize = 4 << 20;

/// Sets those that can be read, and returns what is wrong with the rest. Each object is read once, and is added to
/// `versions`.
pub async fn read_values(
    host: &impl Host,
    identity: &Identity,
    given: &[NamedValue],
    values: &mut Values,
    versions: &mut Vec<SourceVersion>,
) -> Vec<BundleBlock> {
    let mut by_object = BTreeMap::<_, Vec<_>>::new();
    for NamedValue { name, config_map, secret, .. } in given {
        for (kind, reference) in [("ConfigMap", config_map), ("Secret", secret)] {
            if let Some(reference) = reference {
                by_object.entry((kind, &reference.name)).or_default().push((name, &reference.key));
            }
        }
    }
    let mut problems = Vec::new();
    let mut room = MAX_VALUES_BYTES;
    for ((kind, object_name), wanted) in by_object {
        let object = match sources::get(&Caller::new(host, identity), kind, object_name, versions).await {
            Ok(object) => object,
            Err(block) => {
                problems.push(block);
                continue;
            }
        };
        for (name, key) in wanted {
            let Some(file) = sources::files_of("", &object, kind == "Secret", Some(key)).pop() else {
                problems.push(unavailable(format!("{kind} {object_name} has no key {key}, for the value {name}")));
                continue;
            };
            match decode(&file.bytes, room) {
                Ok(text) => {
                    room = room.saturating_sub(text.len());
                    values.set(name, text.into(), file.salt);
                }
                Err(_) => {
                    let why = format!("the value {name} is not text, or makes the values larger than 4 MiB");
                    problems.push(Invalid::new(why).into());
                }
            }
        }
    }
    problems
}

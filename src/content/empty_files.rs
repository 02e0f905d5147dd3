//! A file that holds no object cannot cause a prune. One that held none in the content before is not the cause.

use std::collections::HashSet;

use crate::{
    manifest::{EmptyFile, Invalid},
    plan::{Facts, Plan},
    util::{digest::Hash, text::some_of},
};

/// Status remembers no more than this. Any others count as new.
const MAX_REMEMBERED: usize = 100;

fn hashes_of(file: &EmptyFile) -> impl Iterator<Item = String> {
    file.identities().into_iter().map(|identity| Hash::of(&[identity.as_bytes()]).to_string())
}

/// What `ContentRecord::empty_files` holds.
pub fn hashes(files: &[EmptyFile]) -> Vec<String> {
    let mut hashes: Vec<_> = files.iter().flat_map(hashes_of).take(MAX_REMEMBERED).collect();
    hashes.sort();
    hashes
}

pub fn check(files: &[EmptyFile], plan: &Plan, facts: &Facts) -> Result<(), Invalid> {
    let mut were_empty = facts.earlier.as_ref().map(|content| content.empty_files.clone()).unwrap_or_default();
    let mut emptied = Vec::new();
    for file in files {
        // Two folders can have files of one name, so each hash answers for only one.
        let known = were_empty.len();
        for hash in hashes_of(file) {
            if let Ok(position) = were_empty.binary_search(&hash) {
                were_empty.remove(position);
            }
        }
        if were_empty.len() == known {
            emptied.push(&file.input.name);
        }
    }
    // A rollback goes to content that was accepted as it is.
    if emptied.is_empty() || facts.is_rollback || facts.is_prune_confirmed {
        return Ok(());
    }
    let remaining: HashSet<_> = plan.nodes.iter().chain(&plan.skipped).map(|node| &node.id).collect();
    let wanted = facts.wanted.iter();
    let dropped: Vec<_> = wanted.filter(|id| !remaining.contains(id) && !plan.has_another_run_of(id)).collect();
    if dropped.is_empty() {
        return Ok(());
    }
    let names = some_of(emptied.iter(), 3);
    Err(Invalid::new(format!(
        "there is no object in {names}, and {} would be pruned; if that is meant, leave out what is empty",
        some_of(dropped.iter(), 3)
    )))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{
        content::{Content, File, FileSet},
        engine::testing::{bundle, config_map_id},
        plan::{Facts, Plan},
    };

    /// Each of `files` is a file's name, and the name of the ConfigMap in it, if it has one.
    fn plan(files: &str, spec: &str, facts: &Facts) -> Result<Plan, String> {
        let file = |file: &str| {
            let (name, object) = file.split_once('=').unwrap();
            let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": object}});
            let text = if object.is_empty() { "---\n# nothing".into() } else { manifest.to_string() };
            File { name: name.into(), bytes: text.into(), salt: None }
        };
        let set = FileSet { name: String::new(), files: files.split(' ').map(file).collect(), may_be_empty: false };
        let bundle = bundle(spec);
        let content = Content::read(bundle.spec.manifests.as_deref().unwrap_or_default(), [set]).unwrap();
        content.plan(&bundle, facts).map_err(|invalid| invalid.message)
    }

    #[test]
    fn a_blank_item_is_the_one_from_before_only_if_it_has_its_place_from_either_end() {
        let spec = |items: &str| {
            let manifest = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
            let items = items.chars().map(|name| if name == '_' { json!("") } else { manifest(name) });
            format!("manifests: {}", items.collect::<serde_json::Value>())
        };
        let rows = [("_ab", "_a", false), ("ab_", "a_", false), ("_ab", "ca_", true), ("_ab", "_a_", true)];
        for (before, after, is_refused) in rows {
            let earlier = Some(plan("web=z", &spec(before), &Facts::default()).unwrap().content);
            let facts = Facts { earlier, wanted: ["a", "b"].map(config_map_id).into(), ..Facts::default() };
            assert_eq!(plan("web=z", &spec(after), &facts).is_err(), is_refused, "{before} {after}");
        }
    }

    #[test]
    fn content_is_refused_if_a_file_has_become_empty_and_objects_would_go() {
        // The files before and after; the spec after; what the refusal names.
        let rows = [
            ("web=a db=b", "web=a db=", "", Some("in db, and ConfigMap shop/b")),
            ("web=a db=b", "web=a", "", None),
            ("web=a db=b", "web=a db=b new=", "", None),
            ("web=a db=b", "web=a db=", "prune: false", None),
            ("web=a db=b v1/spare=", "web=a v2/spare=", "", None),
            ("web=a db=b spare=", "web=a db= spare=", "", Some("db")),
            ("web=a db=b spare=", "web=a db= spare=c", "", Some("db")),
            ("web=a db=b one= two=", "web=a one=c two=", "", None),
            ("web=a a/db=b b/db=", "web=a a/db= b/db=", "", Some("db")),
            ("web=a db=b", "web=a", "manifests: ['']", Some("manifests[0]")),
            ("web=a db=b", "web=a", "manifests: ['# Helm revision 2']", None),
            ("web=a db=b spare=", "web=a", r#"manifests: ['# "spare" holds no object']"#, None),
        ];
        for (before, after, spec, named) in rows {
            let earlier = Some(plan(before, "", &Facts::default()).unwrap().content);
            let wanted = ["a", "b"].map(config_map_id).into();
            let refusal = plan(after, spec, &Facts { earlier, wanted, ..Facts::default() }).err();
            assert_eq!(refusal.is_some(), named.is_some(), "{after} {spec}: {refusal:?}");
            assert!(refusal.unwrap_or_default().contains(named.unwrap_or_default()), "{after}");
        }
    }
}

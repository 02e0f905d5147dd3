//! A file that holds no object cannot cause a prune. One that held none in the content before is not the cause.

use std::collections::HashSet;

use crate::{
    manifest::{EmptyFile, Invalid},
    plan::{Earlier, Facts, Plan},
    util::{digest::Hasher, text::some_of},
};

/// What `ContentRecord::empty_files` holds.
pub fn digest(files: &[EmptyFile]) -> Option<String> {
    let mut stand_ins: Vec<_> = files.iter().map(|file| &file.stand_in).collect();
    stand_ins.sort();
    let mut hasher = Hasher::default();
    for stand_in in stand_ins {
        hasher.add(stand_in.as_bytes());
    }
    (!files.is_empty()).then(|| hasher.finish().to_string())
}

pub fn check(files: &[EmptyFile], plan: &Plan, facts: &Facts) -> Result<(), Invalid> {
    let were_empty = matches!(&facts.earlier, Earlier::Recorded(it) if it.empty_files == plan.content.empty_files);
    // A rollback goes to content that was accepted as it is.
    if files.is_empty() || were_empty || facts.is_rollback {
        return Ok(());
    }
    let remaining: HashSet<_> = plan.nodes.iter().chain(&plan.skipped).map(|node| &node.id).collect();
    let wanted = facts.listed.iter().filter(|(_, is_wanted)| *is_wanted).map(|(id, _)| id);
    let dropped: Vec<_> = wanted.filter(|id| !remaining.contains(id) && !plan.has_another_run_of(id)).collect();
    if dropped.is_empty() {
        return Ok(());
    }
    let names = some_of(files.iter().map(|file| &file.input.name), 3);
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
        plan::{Earlier, Facts, Plan},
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
            ("web=a db=b", "web=a", "manifests: ['']", Some("manifests[0]")),
            ("web=a db=b", "web=a", "manifests: ['# Helm revision 2']", None),
            ("web=a db=b spare=", "web=a", r#"manifests: ['# "spare" holds no object']"#, None),
        ];
        for (before, after, spec, named) in rows {
            let earlier = Earlier::Recorded(plan(before, "", &Facts::default()).unwrap().content);
            let listed = ["a", "b"].map(|name| (config_map_id(name), true)).into();
            let refusal = plan(after, spec, &Facts { earlier, listed, ..Facts::default() }).err();
            assert_eq!(refusal.is_some(), named.is_some(), "{after} {spec}: {refusal:?}");
            assert!(refusal.unwrap_or_default().contains(named.unwrap_or_default()), "{after}");
        }
    }
}

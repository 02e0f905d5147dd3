//! Tells the manifests that Helm has rendered from those that someone wrote.

use std::collections::HashSet;

use crate::{
    content::File,
    manifest::{MAX_BYTES, Manifest, decode},
};

/// The places in some files at which the output of a chart's template starts.
pub struct Rendered<'a>(HashSet<(&'a str, usize)>);

impl<'a> Rendered<'a> {
    pub fn in_files(files: &'a [File]) -> Self {
        let mut starts = HashSet::new();
        for file in files {
            let text = decode(&file.bytes, MAX_BYTES).unwrap_or_default();
            starts.extend(first_lines(&text).into_iter().map(|line| (file.name.as_str(), line)));
        }
        Self(starts)
    }

    /// Helm puts a comment before each object. A filter may have dropped that, so a chart's usual labels count too.
    pub fn has(&self, manifest: &Manifest) -> bool {
        let origin = &manifest.origin;
        if origin.place.is_some_and(|(_, at)| self.0.contains(&(origin.input.name.as_str(), at.line))) {
            return true;
        }
        let labels = &manifest.value()["metadata"]["labels"];
        labels["app.kubernetes.io/managed-by"] == "Helm"
            || labels["heritage"] == "Helm"
            || labels["helm.sh/chart"].is_string()
    }
}

/// For each of Helm's comments, the next line that has any content, counted from 1.
fn first_lines(text: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut follows_a_comment = false;
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.starts_with("# Source: ") && line.contains("/templates/") {
            follows_a_comment = true;
        } else if follows_a_comment && !line.is_empty() && !line.starts_with('#') {
            starts.push(number);
            follows_a_comment = false;
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::content::{Content, FileSet};

    #[test]
    fn a_manifest_is_helms_by_its_own_comment_or_labels() {
        let secret = |metadata: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a, {metadata}}}\n");
        let source = "---\n# Source: db/templates/secret.yaml\n";
        let rows = [
            (format!("{source}{}", secret("")), vec![true]),
            (format!("{source}\n# Licence\n\n{}", secret("")).replace('\n', "\r\n"), vec![true]),
            (format!("{source}{}---\n{}", secret(""), secret("")), vec![true, false]),
            (format!("{source}# Nothing was rendered.\n---\n{}", secret("")), vec![false]),
            (format!("{source}kind: SecretList\napiVersion: v1\nitems: [{{metadata: {{name: a}}}}]"), vec![true]),
            (format!("# Source: the wiki\n{}", secret("")), vec![false]),
            (secret("labels: {app.kubernetes.io/managed-by: Helm}"), vec![true]),
            (secret("labels: {helm.sh/chart: db-1.0.0}"), vec![true]),
            (secret("annotations: {helm.sh/hook: pre-install}"), vec![false]),
        ];
        for (text, expected) in rows {
            let file = File { name: "file".into(), bytes: text.clone().into(), salt: None };
            let sets = [FileSet { name: "set".into(), files: vec![file], may_be_empty: false }];
            let rendered = Rendered::in_files(&sets[0].files);
            let manifests = Content::read(&[], &sets).unwrap().manifests;
            assert_eq!(Vec::from_iter(manifests.iter().map(|it| rendered.has(it))), expected, "{text}");
        }
    }
}

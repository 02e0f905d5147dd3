//! A file, key or inline item that holds no object. A render that has failed leaves one behind.

use std::sync::Arc;

use super::origin::Input;

/// The `bundle` chart adds this comment to the manifests, with a number that is new at each upgrade.
const CHARTS_COMMENT: &str = "# Helm revision ";

#[derive(Clone, Debug)]
pub struct EmptyFile {
    pub input: Arc<Input>,
    /// An inline item that stands for it. This stays the same wherever the file is moved or packed.
    pub stand_in: String,
}

impl EmptyFile {
    pub fn of_file(input: Arc<Input>) -> Self {
        // The name of its folder, source or archive may hold a hash or a version.
        let name = input.name.rsplit(['/', '\\', ' ']).next().unwrap_or_default();
        Self { stand_in: format!("# {name:?} holds no object"), input }
    }

    pub fn of_item(input: Arc<Input>, text: &str) -> Option<Self> {
        let is_the_charts = text.strip_prefix(CHARTS_COMMENT).is_some_and(|rest| rest.parse::<u64>().is_ok());
        (!is_the_charts).then(|| Self { input, stand_in: text.into() })
    }
}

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
    /// For an item that nothing else tells from others: how many items come before it, and how many after it.
    place: Option<(usize, usize)>,
}

impl EmptyFile {
    pub fn of_file(input: Arc<Input>) -> Self {
        // The name of its folder, source or archive may hold a hash or a version.
        let name = input.name.rsplit(['/', '\\', ' ']).next().unwrap_or_default();
        Self { stand_in: format!("# {name:?} holds no object"), input, place: None }
    }

    pub fn of_item(input: Arc<Input>, text: &str, place: (usize, usize)) -> Option<Self> {
        let is_the_charts = text.strip_prefix(CHARTS_COMMENT).is_some_and(|rest| rest.parse::<u64>().is_ok());
        let has_a_comment = text.contains('#');
        (!is_the_charts).then(|| Self { input, stand_in: text.into(), place: (!has_a_comment).then_some(place) })
    }

    /// It is the same file as one in other content if they have one of these in common.
    pub fn identities(&self) -> Vec<String> {
        match self.place {
            Some((before, after)) => vec![format!("{before} before"), format!("{after} after")],
            None => vec![self.stand_in.clone()],
        }
    }
}

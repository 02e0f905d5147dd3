//! The newest version of an object that a reply or the watch has shown, whether the bundle wants it or not.

use std::sync::Arc;

use crate::object::live::LiveObject;

/// Deletes go by this for the object's owners. Unlike a verdict, it stands after the object has gone.
#[derive(Debug, Default)]
pub enum Seen {
    #[default]
    Unknown,
    Absent,
    Live(Arc<LiveObject>),
}

impl Seen {
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown)
    }

    pub fn live(&self) -> Option<&LiveObject> {
        match self {
            Self::Live(live) => Some(live),
            Self::Unknown | Self::Absent => None,
        }
    }

    pub fn owner_uids(&self) -> &[Box<str>] {
        self.live().and_then(|live| live.details.as_ref()).map_or(&[], |details| &details.owner_uids)
    }

    pub fn update(&mut self, found: Option<&Arc<LiveObject>>) {
        match found {
            Some(live) if self.live().is_none_or(|known| !live.is_older_than(known)) => {
                *self = Self::Live(live.clone())
            }
            None if !self.is_known() => *self = Self::Absent,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{config_maps, live, plan};

    #[test]
    fn a_reply_that_the_watch_has_overtaken_is_ignored() {
        let plan = plan(&config_maps(&["a"]), "");
        let mut seen = Seen::default();
        assert!(!seen.is_known());
        seen.update(Some(&live(&plan.nodes[0], 2, "metadata: {ownerReferences: [{uid: b}]}")));
        seen.update(Some(&live(&plan.nodes[0], 1, "")));
        assert_eq!(seen.owner_uids(), ["b".into()]);
        seen.update(Some(&live(&plan.nodes[0], 3, "")));
        assert!(seen.is_known() && seen.owner_uids().is_empty());
    }
}

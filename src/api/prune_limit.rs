//! How much of a bundle one edit may prune without being asked about.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// An edit that deletes fewer objects is never held, so that small bundles can change freely.
const FEWEST_HELD: usize = 10;
const DEFAULT_PERCENT: usize = 50;

/// A count, or a percentage such as `50%`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum PruneLimit {
    Count(u64),
    Text(String),
}

/// What one edit does to a bundle, in objects.
#[derive(Clone, Copy, Debug)]
pub struct Shrinkage {
    pub before: usize,
    pub after: usize,
    pub deleted: usize,
}

impl Shrinkage {
    pub fn deletes_many(deleted: usize) -> bool {
        deleted >= FEWEST_HELD
    }

    pub fn exceeds(self, limit: Option<&PruneLimit>) -> bool {
        let lost = self.before.saturating_sub(self.after);
        let is_over = match limit {
            Some(PruneLimit::Count(count)) => lost as u64 > *count,
            Some(PruneLimit::Text(text)) => match text.strip_suffix('%') {
                Some(percent) => 100 * lost > self.before * percent.parse().unwrap_or(DEFAULT_PERCENT).min(100),
                None => lost > text.parse().unwrap_or(0),
            },
            None => 100 * lost > self.before * DEFAULT_PERCENT,
        };
        is_over && Self::deletes_many(self.deleted)
    }
}

impl JsonSchema for PruneLimit {
    fn schema_name() -> Cow<'static, str> {
        "PruneLimit".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true, "minimum": 0, "maximum": 1_000_000, "pattern": "^(100%|[0-9]{1,2}%|[0-9]{1,6})$"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_over_the_limit_if_it_deletes_ten_objects_and_shrinks_the_bundle_by_more() {
        // The limit; the objects before and after, and how many are deleted; whether that is over it.
        let rows = [
            ("null", [20, 1, 19], true),
            ("null", [20, 10, 10], false),
            ("null", [19, 9, 10], true),
            ("null", [10, 1, 9], false),
            ("null", [20, 20, 20], false),
            ("null", [40, 1, 9], false),
            (r#""100%""#, [20, 0, 20], false),
            (r#""0%""#, [100, 99, 10], true),
            (r#""10%""#, [100, 90, 10], false),
            ("12", [100, 88, 12], false),
            ("12", [100, 87, 13], true),
            (r#""12""#, [100, 87, 13], true),
        ];
        for (limit, [before, after, deleted], is_over) in rows {
            let limit: Option<PruneLimit> = serde_json::from_str(limit).unwrap();
            assert_eq!(
                Shrinkage { before, after, deleted }.exceeds(limit.as_ref()),
                is_over,
                "{limit:?} {before} {after}"
            );
        }
    }
}

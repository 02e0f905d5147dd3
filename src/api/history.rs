//! The items of `status.history`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One content that the bundle has had.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The generation of the spec at which the operator first saw this content.
    pub generation: i64,
    /// A hash of all the manifests. It is absent if they were invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The field manager that had last changed the spec. It is absent if only a source or a value changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// When the operator first saw this content.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started_at: Timestamp,
    /// When the bundle was first Ready with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ready_at: Option<Timestamp>,
    /// The generation at that time. It is a later one if settings have changed in between.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_generation: Option<i64>,
    /// Ready if the bundle has ever been Ready with it. Otherwise Progressing, Stalled or Invalid, or Superseded if
    /// the next content came while it was Progressing.
    pub outcome: ContentOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum ContentOutcome {
    Progressing,
    Ready,
    Stalled,
    Invalid,
    Superseded,
}

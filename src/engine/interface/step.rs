//! What one step of the engine produces.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{action::Action, event::Topic, summary::Summary};
use crate::{
    claims::Standing,
    manifest::{Gvk, ObjectId},
    protocol::failure::Webhook,
    util::masking::Masked,
};

/// All that the engine wants done, until it is stepped again.
#[derive(Debug, Default)]
pub struct Step {
    /// This has to reach the claim index before the actions start. An engine that has stopped gives none.
    pub standing: Option<Standing>,
    /// These are run concurrently.
    pub actions: Vec<Action>,
    /// When to step again if nothing else happens.
    pub wake: Option<Timestamp>,
    /// The topics to listen to from now on.
    pub topics: BTreeSet<Topic>,
    pub reports: Vec<Report>,
}

/// Something that the operator, its logs and metrics, or other bundles should know.
#[derive(Debug, PartialEq)]
pub enum Report {
    Notice(Notice),
    /// An apply ended, with `Applied` or the reason why not.
    ApplyEnded(&'static str),
    DriftRepaired(ObjectId),
    /// The bundle is probing a webhook that is down, so others need not for a while.
    WebhookProbed(Webhook),
    WebhookRecovered(Webhook),
    /// The kinds whose watches the bundle needs from now on.
    Kinds(BTreeSet<Gvk>),
    /// A load has ended, and the content that the bundle now holds takes this much memory. `extra` is for the secret
    /// values that no content has.
    Memory {
        content: usize,
        extra: usize,
    },
    Summary(Summary),
    /// The bundle has gone back to an earlier version, so the cluster has been restored. The engine has stopped.
    ClusterRestored,
}

/// A message for people. It is logged, and recorded as a Kubernetes Event on the bundle.
#[derive(Debug, PartialEq)]
pub struct Notice {
    pub is_warning: bool,
    pub reason: Masked,
    pub message: Masked,
}

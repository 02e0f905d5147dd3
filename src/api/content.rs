//! Which of a bundle's contents its status is about. It tells an install from an upgrade, and both from a restart.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The content that the bundle is applying.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContentRecord {
    /// Counts the bundle's contents, from 1.
    pub number: i64,

    /// A hash of all the manifests.
    pub digest: String,

    /// Which hooks run. Install and Upgrade: those for that event. UpgradeAndPostInstall: also those that the install
    /// did not get through. Adoption: none, because the objects were running already. Restore: none, because
    /// the bundle came from a backup. Rollback: none. Plain: hooks are ordinary objects.
    /// Legacy: the same, and other tools' force marks do not count.
    pub applied_as: AppliedAs,

    /// This install has applied nothing yet, or waits for its first hooks. An edit to it is still an install.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_pending: bool,

    /// A post-install hook has yet to succeed, so it also runs for the next content.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owes_post_install: bool,

    /// Some of its hooks run when the bundle is deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_delete_hooks: bool,
    /// Each object's entry has its `step`. Otherwise only the order of the entries tells which go first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_steps: bool,
    /// Some of it came from a URL or a registry, so the operator keeps copies in Secrets.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fetched: bool,

    /// A hash of the name of each file or key that holds no object. Content with another such file prunes nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub empty_files: Vec<String>,

    /// The UID of the bundle. Another one shows that this status has been restored from a backup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle_uid: Option<String>,

    /// The bundle's salts are in a Secret, if it needs any. Otherwise they are the UIDs of its sources.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_own_salts: bool,

    /// Random text that goes into the hashes on hooks and workloads, so that those tell nothing of a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub salt: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum AppliedAs {
    #[default]
    Install,
    Upgrade,
    UpgradeAndPostInstall,
    Adoption,
    Restore,
    Rollback,
    Plain,
    Legacy,
}

impl AppliedAs {
    /// Otherwise hooks are ordinary objects.
    pub fn has_hooks(self) -> bool {
        !matches!(self, Self::Plain | Self::Legacy)
    }
}

impl ContentRecord {
    /// Differs for each content, even for one that the bundle has had before.
    pub fn stamp(&self) -> String {
        format!("{}-{}", self.number, self.digest)
    }
}

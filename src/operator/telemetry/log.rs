//! Every line of the operator's log. A test keeps logging out of all other files.
//!
//! A line about a bundle's content takes masked text, names and codes, and never a body or the server's own words.

use std::{error::Error, io, net::SocketAddr, panic::Location};

use tracing::{debug, error, info, warn};

use crate::{
    api::BundleKey,
    manifest::{Gvk, ObjectId},
    protocol::{
        failure::{Class, Failure},
        request::Address,
    },
    remote::{FetchError, Remote},
    util::masking::Masked,
};

pub fn notice(bundle: &BundleKey, is_warning: bool, reason: &Masked, message: &Masked) {
    if is_warning {
        warn!(%bundle, reason = reason.as_str(), "{message}");
    } else {
        info!(%bundle, reason = reason.as_str(), "{message}");
    }
}

pub fn request(bundle: &BundleKey, verb: &'static str, address: &Address, outcome: &'static str) {
    let Address { plural, namespace, name, .. } = address;
    debug!(%bundle, verb, resource = plural, namespace, name, outcome, "request");
}

pub fn repaired_drift(bundle: &BundleKey, id: &ObjectId) {
    info!(%bundle, object = id.to_string(), "repaired drift");
}

pub fn fetch_ended(bundle: &BundleKey, remote: &Remote, error: Option<&FetchError>) {
    match error {
        None => info!(%bundle, source = remote.name, "fetched"),
        Some(FetchError { cause, detail, .. }) => warn!(%bundle, source = remote.name, cause, detail, "cannot fetch"),
    }
}

pub fn unreadable_bundle(bundle: &BundleKey) {
    error!(%bundle, "cannot read this bundle; is the CRD that of this version?");
}

pub fn event_not_recorded(code: u16) {
    debug!(code, "an event was not recorded");
}

pub fn watch_failed(kind: &Gvk, code: u16) {
    debug!(%kind, code, "a watch failed, and will be retried");
}

/// A panic's message is left out, because it can quote the text that caused it.
pub fn panicked(at: Option<&Location>) {
    error!(at = at.map(ToString::to_string), "panicked; this is a bug");
}

// The rest is about the operator itself, and comes from no request for a bundle's content.

pub fn started(trusted_namespaces: &[String]) {
    info!(version = env!("CARGO_PKG_VERSION"), trusted_namespaces = trusted_namespaces.join(","), "started");
}

pub fn listening(address: SocketAddr) {
    info!(%address, "listening");
}

pub fn file_limit_not_raised(error: &io::Error) {
    warn!("cannot raise the limit on open files: {error}");
}

pub fn became_the_leader(identity: &str) {
    info!(identity, "became the leader");
}

pub fn lease_failed(namespace: &str, failure: &Failure) {
    warn!(namespace, cause = ?failure.message, "cannot use the Lease");
}

pub fn lease_works_again() {
    info!("the Lease works again");
}

pub fn watching_bundles(bundles: usize) {
    info!(bundles, "watching bundles");
}

pub fn cannot_watch_bundles(failure: &Failure) {
    let hint = if failure.class == Class::KindNotServed { "; is the CRD installed?" } else { "" };
    warn!(cause = ?failure.message, "cannot watch bundles{hint}");
}

pub fn cluster_restored() {
    warn!("resource versions went back, so the cluster has been restored; starting afresh");
}

pub fn stopped() {
    info!("stopped");
}

pub fn cannot_go_on(error: &dyn Error) {
    error!("{error}");
}

#[cfg(test)]
mod tests {
    use std::{fs, path::PathBuf};

    /// The files under `folder` that have any of these words.
    fn files_with(folder: &str, words: &[&str]) -> Vec<String> {
        let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
        let mut paths = vec![root.join(folder)];
        let mut found = Vec::new();
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else if fs::read_to_string(&path).is_ok_and(|text| words.iter().any(|word| text.contains(word))) {
                found.push(path.strip_prefix(&root).unwrap().display().to_string());
            }
        }
        found.sort();
        found
    }

    #[test]
    fn each_program_writes_its_text_in_one_file() {
        // `flags.rs` sets the log up.
        assert_eq!(files_with("src", &["tracing::"]), ["src/operator/flags.rs", "src/operator/telemetry/log.rs"]);
        let printing = ["print!", "println!", "io::stdout", "io::stderr", "write_line"];
        assert_eq!(files_with("src/cli", &printing), ["src/cli/output/terminal.rs"]);
    }
}

//! Looks in the cluster for the mistake behind a refusal, where status alone cannot show it.

use std::time::{Duration, Instant};

use super::{connection::Connection, operator_lease};
use crate::{
    api::{Entry, ManifestBundle, Reason},
    protocol::request::Address,
};

/// A role binding that is applied along with the bundle may need a moment, and the operator then tries again.
const GRACE: Duration = Duration::from_secs(8);

/// Decides whether a wait is pointless.
#[derive(Default)]
pub struct MistakeCheck {
    looks_again_at: Option<Instant>,
}

impl MistakeCheck {
    pub async fn finds_one(&mut self, connection: &Connection, bundle: &ManifestBundle) -> bool {
        if !is_refused(bundle) {
            self.looks_again_at = None;
        } else if Instant::now() >= *self.looks_again_at.get_or_insert(Instant::now() + GRACE) {
            self.looks_again_at = None;
            return find(connection, bundle).await.is_some();
        }
        false
    }
}

/// Whether the bundle's ServiceAccount is refused, and has got nothing applied. One that has was given rights on purpose.
fn is_refused(bundle: &ManifestBundle) -> bool {
    let account = bundle.spec.service_account_name.as_deref().unwrap_or("default");
    let user = format!("\"system:serviceaccount:{}:{account}\"", bundle.key().namespace);
    let has_applied = |entry: &Entry| entry.uid.is_some() && entry.state.is_done();
    bundle.ready_condition().is_some_and(|ready| ready.reason == Reason::Forbidden && ready.message.contains(&user))
        && bundle.stalled_condition().is_some()
        && bundle.current_status().is_some_and(|status| !status.objects.iter().any(has_applied))
}

/// What to do about a bundle that acts as an account which nobody meant it to. Waiting would not help then.
pub async fn find(connection: &Connection, bundle: &ManifestBundle) -> Option<String> {
    match &bundle.spec.service_account_name {
        _ if !is_refused(bundle) => None,
        Some(name) => missing_account(connection, name).await,
        None => Some(untrusted_namespace(connection).await),
    }
}

async fn missing_account(connection: &Connection, name: &str) -> Option<String> {
    let namespace = &connection.key.namespace;
    let found = connection.find(&Address::new("v1", "serviceaccounts", namespace, name)).await.ok()?;
    let advice = "correct --service-account, or create it and grant it the rights";
    found.is_none().then(|| format!("there is no ServiceAccount {name} in the namespace {namespace}; {advice}"))
}

async fn untrusted_namespace(connection: &Connection) -> String {
    let trusted = match operator_lease::trusted_namespaces(connection).await.map(|names| names.join(", ")) {
        Some(none) if none.is_empty() => String::new(),
        Some(names) => format!(", or delete it and make it in a trusted namespace: {names}"),
        None => ", or delete it and make it in a namespace that the operator trusts".into(),
    };
    format!(
        "the operator does not trust the namespace {}, so the bundle acts as its default ServiceAccount; name one that \
         has the rights with --service-account{trusted}",
        connection.key.namespace
    )
}

/// Whether the ServiceAccount that the spec names is known not to exist.
pub async fn is_account_gone(connection: &Connection, bundle: &ManifestBundle) -> bool {
    let Some(name) = bundle.spec.service_account_name.as_deref().filter(|name| !name.is_empty()) else { return false };
    let account = connection.find(&Address::new("v1", "serviceaccounts", &connection.key.namespace, name)).await;
    account.is_ok_and(|account| account.is_none())
}

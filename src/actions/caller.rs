//! The bundle on whose behalf an action runs.

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::host::Host;
use crate::{
    claims::Identity,
    manifest::{Gvk, ObjectId, group_of},
    protocol::{
        failure::{Failure, TOO_LARGE},
        paging::PageSize,
        redact::Secrets,
        reply::Reply,
        request::{Actor, Address, Verb},
    },
    util::json::Lenient,
};

/// Sends requests for one bundle.
pub struct Caller<'a, H> {
    pub host: &'a H,
    pub identity: &'a Identity,
    /// The values of each version of a Secret that the replies have shown, the earliest first.
    pub live_secrets: Mutex<Vec<(ObjectId, Secrets)>>,
}

impl<'a, H: Host> Caller<'a, H> {
    pub fn new(host: &'a H, identity: &'a Identity) -> Self {
        Self { host, identity, live_secrets: Mutex::default() }
    }

    /// Sends a request with the bundle's own rights.
    pub async fn send(&self, address: &Address, verb: Verb) -> Result<Reply, Failure> {
        self.host.send(&self.identity.actor, address, verb).await
    }

    pub async fn send_as_operator(&self, address: &Address, verb: Verb) -> Result<Reply, Failure> {
        self.host.send(&Actor::Itself, address, verb).await
    }

    /// A dry run that lacks a right has learnt nothing about the change, so it must not report the change as refused.
    pub fn is_no_verdict(&self, failure: &Failure) -> bool {
        failure.lacks_the_right() && self.host.is_dry_run()
    }

    /// Reads the metadata of what an owner reference of an object in `namespace` names, whatever its UID is.
    pub async fn read_owner(&self, actor: &Actor, owner: &Value, namespace: &str) -> Result<Value, Failure> {
        let gvk = Gvk::new(owner["apiVersion"].text(), owner["kind"].text());
        let served = self.host.discover(&gvk, false).await?;
        let namespace = if served.namespaced { namespace } else { "" };
        let address = Address::new(&gvk.api_version, &served.plural, namespace, owner["name"].text());
        Ok(self.host.send(actor, &address, Verb::GetMetadata).await?.json()?["metadata"].clone())
    }

    /// Lists a collection with the operator's rights, a page at a time.
    pub async fn for_each_page(
        &self,
        collection: Address,
        labels: &str,
        mut visit: impl FnMut(&[Value]),
    ) -> Result<(), Failure> {
        let mut page = String::new();
        let mut size = PageSize::default();
        loop {
            let list = self.page(&Actor::Itself, &collection, labels, &page, &mut size).await?;
            visit(list["items"].items());
            page = list["metadata"]["continue"].text().into();
            if page.is_empty() {
                return Ok(());
            }
        }
    }

    /// One page of a list. `size` is then right for the next.
    pub async fn page(
        &self,
        actor: &Actor,
        collection: &Address,
        labels: &str,
        page: &str,
        size: &mut PageSize,
    ) -> Result<Value, Failure> {
        loop {
            let list = Verb::List { labels: labels.into(), page: page.into(), limit: size.objects() };
            match self.host.send(actor, collection, list).await {
                Err(failure) if failure.code == TOO_LARGE && size.objects() > 1 => size.shrink(),
                reply => {
                    let reply = reply?;
                    let list = reply.json()?;
                    size.on_page(list["items"].items().len(), reply.len());
                    return Ok(list);
                }
            }
        }
    }

    /// Whether another bundle is allowed to do something. Listing an object does not give a bundle a say over it.
    pub async fn may_other(&self, other: &Identity, verb: &str, address: &Address) -> Result<bool, Failure> {
        if other.actor == self.identity.actor || other.actor == Actor::Itself {
            return Ok(true);
        }
        let Address { api_version, plural, namespace, name } = address;
        let group = group_of(api_version);
        let attributes =
            json!({"verb": verb, "group": group, "resource": plural, "namespace": namespace, "name": name});
        let review = Verb::Create { object: json!({"spec": {"resourceAttributes": attributes}}), dry_run: false };
        let reply = self.host.send(&other.actor, &Address::of_access_reviews(), review).await?;
        Ok(reply.json()?["status"]["allowed"] == true)
    }
}

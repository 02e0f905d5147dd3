//! Fetches sources from outside the cluster, and checks them against their digests.

mod client;
mod registry;
mod resolver;

use std::time::Duration;

use bytes::Bytes;
use url::Url;

use self::{client::Client, registry::Registry};
use crate::{
    remote::{Blobs, Credentials, FetchError, HostPattern, Kind, MAX_FETCHED_BYTES, Remote},
    util::digest::sha256_hex,
};

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Returns the digest of the source, and all its blobs. Without `allowed`, any host may be asked.
pub async fn fetch(
    remote: &Remote,
    credentials: &Credentials,
    allowed: Option<&[HostPattern]>,
) -> Result<(String, Blobs), FetchError> {
    let client = Client::new(&remote.url, &credentials.authorities, allowed)?;
    let mut download = Download { remote, credentials, client, registry: Registry::default(), room: MAX_FETCHED_BYTES };
    let too_slow = |_| Err(FetchError::passing(format!("it takes more than {} s", TIME_LIMIT.as_secs())));
    tokio::time::timeout(TIME_LIMIT, download.all()).await.unwrap_or_else(too_slow)
}

struct Download<'a> {
    remote: &'a Remote,
    credentials: &'a Credentials,
    client: Client<'a>,
    registry: Registry,
    room: usize,
}

impl Download<'_> {
    async fn all(&mut self) -> Result<(String, Blobs), FetchError> {
        let remote = self.remote;
        let (digest, root) = self.blob(&remote.url, remote.digest.as_deref()).await?;
        let mut blobs = Blobs::new();
        for layer in remote.other_blobs(&root) {
            let url = remote.url.join(&format!("../blobs/sha256:{layer}"));
            let url = url.map_err(|error| FetchError::lasting(format!("a layer has no address: {error}")))?;
            blobs.extend([self.blob(&url, Some(&layer)).await?]);
        }
        blobs.insert(digest.clone(), root);
        Ok((digest, blobs))
    }

    async fn blob(&mut self, url: &Url, expected: Option<&str>) -> Result<(String, Bytes), FetchError> {
        let reply = match &self.remote.kind {
            Kind::File => self.client.get("the host", url, "*/*", self.credentials.for_source(url)).await?,
            Kind::Artifact { repository } => self.registry.get(&self.client, url, repository, self.credentials).await?,
        };
        let bytes = client::body(reply, self.room).await?;
        self.room -= bytes.len();
        let digest = sha256_hex(&bytes);
        if expected.is_some_and(|expected| expected != digest) {
            let mismatch = FetchError::lasting("what the host sends does not match the digest");
            return Err(mismatch.with_detail(format!("it has the SHA-256 {digest}")));
        }
        Ok((digest, bytes))
    }
}

//! HTTP requests in which every hop has to be allowed, and whose errors quote nothing of a reply.

use std::{error::Error, io, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    StatusCode,
    header::{ACCEPT, AUTHORIZATION, LOCATION, RETRY_AFTER},
};
use reqwest::{Certificate, Response, redirect::Policy};
use url::Url;

use super::resolver::{NotPublic, Resolver};
use crate::remote::{FetchError, HostPattern, Reach, reach};

const MAX_REDIRECTS: usize = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// Serves one download. It takes its proxies from the environment.
pub struct Client<'a> {
    http: reqwest::Client,
    resolver: Arc<Resolver>,
    source: &'a Url,
    allowed: Option<&'a [HostPattern]>,
}

impl<'a> Client<'a> {
    pub fn new(source: &'a Url, authorities: &[u8], allowed: Option<&'a [HostPattern]>) -> Result<Self, FetchError> {
        let unusable = || FetchError::lasting("ca.crt holds no usable certificate in PEM");
        let private = Certificate::from_pem_bundle(authorities).map_err(|_| unusable())?;
        if private.is_empty() && !authorities.is_empty() {
            return Err(unusable());
        }
        // The operator's image has no certificates of its own.
        let public = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|der| Certificate::from_der(der));
        // This fails only if it has been done before.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, and it is what kube uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let resolver = Arc::<Resolver>::default();
        let http = reqwest::Client::builder()
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
            .tls_certs_merge(public.chain(private))
            .dns_resolver(resolver.clone())
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(LONGEST_SILENCE)
            .build();
        Ok(Self { http: http.map_err(|error| unusable().with_detail(innermost(&error)))?, resolver, source, allowed })
    }

    /// Follows redirects. `authorization` goes only to the scheme, host and port of `first`, which a refusal calls `role`.
    pub async fn get(
        &self,
        mut role: &str,
        first: &Url,
        accept: &str,
        authorization: Option<&str>,
    ) -> Result<Response, FetchError> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            self.admit(&url, role)?;
            let mut request = self.http.get(url.clone()).header(ACCEPT, accept);
            if url.origin() == first.origin()
                && let Some(authorization) = authorization
            {
                request = request.header(AUTHORIZATION, authorization);
            }
            let reply = request.send().await.map_err(unanswered)?;
            let location = match reply.headers().get(LOCATION) {
                Some(location) if reply.status().is_redirection() => location,
                _ => return Ok(reply),
            };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes())).ok();
            let is_as_safe = |next: &Url| next.scheme() == "https" || next.scheme() == url.scheme();
            url = next.filter(is_as_safe).ok_or_else(|| FetchError::lasting("it redirects away from HTTPS"))?;
            role = "a host that it redirects to";
        }
        Err(FetchError::lasting(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn admit(&self, url: &Url, role: &str) -> Result<(), FetchError> {
        match self.allowed.map_or(Reach::Any, |allowed| reach(allowed, self.source, url)) {
            Reach::Any => {}
            Reach::Public => self.resolver.allow_only_public_addresses_for(url.host_str().unwrap_or_default()),
            Reach::None => {
                let refusal = FetchError::lasting(format!("the operator's --allow-host does not cover {role}"));
                return Err(refusal.with_detail(url.origin().ascii_serialization()));
            }
        }
        Ok(())
    }
}

/// The body of a successful reply.
pub async fn body(mut reply: Response, max_bytes: usize) -> Result<Bytes, FetchError> {
    let status = reply.status();
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        return Err(FetchError::lasting(format!("the host answers {status}; check the credentials for it")));
    }
    if !status.is_success() {
        let seconds = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = seconds.map(Duration::from_secs);
        return Err(FetchError { retry_after, ..FetchError::passing(format!("the host answers {status}")) });
    }
    let too_large = || FetchError::lasting("it is too large; a bundle may fetch 32 MiB");
    if reply.content_length().is_some_and(|length| length > max_bytes as u64) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(unanswered)? {
        if bytes.len() + chunk.len() > max_bytes {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // The `source` of an I/O error skips the error that it wraps.
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &dyn Error),
        None => error.source(),
    })
}

fn innermost(error: &reqwest::Error) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn unanswered(error: reqwest::Error) -> FetchError {
    let error = error.without_url();
    let tls = causes(&error).find_map(|cause| cause.downcast_ref::<rustls::Error>());
    let of_the_system = causes(&error).find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    let failure = if causes(&error).any(|cause| cause.is::<NotPublic>()) {
        FetchError::lasting(
            "a host has a private address, so the operator's --allow-host has to name it and the source's host in full",
        )
    } else if let Some(rustls::Error::InvalidCertificate(_)) = tls {
        FetchError::lasting(
            "the host's certificate is not trusted; for a private authority, add ca.crt to the credentials",
        )
    } else if tls.is_some() {
        FetchError::passing("the TLS handshake fails; does the host speak plain HTTP?")
    } else if error.is_builder() {
        FetchError::lasting("the credentials hold a character that a header cannot")
    } else if error.is_timeout() {
        FetchError::passing("the host does not answer in time")
    } else if error.is_dns() {
        FetchError::passing("the name of the host or its proxy cannot be resolved")
    } else if let Some(code) = of_the_system {
        FetchError::passing(format!("the connection fails: {}", io::Error::from_raw_os_error(code).kind()))
    } else {
        FetchError::passing("the connection fails before there is a whole reply")
    };
    failure.with_detail(innermost(&error))
}

//! Logs in to an OCI registry in the way that it asks for.

use http::{StatusCode, header::WWW_AUTHENTICATE};
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::Response;
use url::Url;

use super::client::{self, Client};
use crate::{
    remote::{Credentials, FetchError},
    util::json,
};

/// An index is accepted only so that the error can name it.
const ACCEPTED: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json, \
                        application/vnd.oci.image.index.v1+json, */*";
const MAX_TOKEN_REPLY_BYTES: usize = 1 << 20;

/// Remembers the login between the requests for one artifact.
#[derive(Default)]
pub struct Registry {
    authorization: Option<String>,
}

impl Registry {
    pub async fn get(
        &mut self,
        client: &Client<'_>,
        url: &Url,
        repository: &str,
        credentials: &Credentials,
    ) -> Result<Response, FetchError> {
        let reply = client.get("the host", url, ACCEPTED, self.authorization.as_deref()).await?;
        if reply.status() != StatusCode::UNAUTHORIZED || reply.url().origin() != url.origin() {
            return Ok(reply);
        }
        let own = credentials.for_source(url);
        self.authorization = match token_service(&reply, repository) {
            Some(service) if !own.is_some_and(|header| header.starts_with("Bearer")) => {
                let login = credentials.for_token_service(url, &service);
                let token = token(client, &service, login).await;
                Some(token.map_err(|error| if own.is_some() && login.is_none() { withheld(error) } else { error })?)
            }
            _ => own.map(String::from),
        };
        client.get("the host", url, ACCEPTED, self.authorization.as_deref()).await
    }
}

fn token_service(refusal: &Response, repository: &str) -> Option<Url> {
    let headers = refusal.headers().get_all(WWW_AUTHENTICATE).iter().flat_map(|header| header.to_str());
    let mut challenges = headers.flat_map(|header| ChallengeParser::new(header).map_while(Result::ok));
    let ChallengeRef { params, .. } = challenges.find(|it| it.scheme.eq_ignore_ascii_case("bearer"))?;
    let parameter = |name| params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1.to_unescaped());
    let mut service = Url::parse(&parameter("realm")?).ok().filter(|it| matches!(it.scheme(), "https" | "http"))?;
    service
        .query_pairs_mut()
        .extend_pairs(parameter("service").map(|name| ("service", name)))
        .append_pair("scope", &format!("repository:{repository}:pull"));
    Some(service)
}

async fn token(client: &Client<'_>, service: &Url, login: Option<&str>) -> Result<String, FetchError> {
    let reply = client.get("the host of its token service", service, "application/json", login).await?;
    let reply = json::parse(&client::body(reply, MAX_TOKEN_REPLY_BYTES).await?).unwrap_or_default();
    let token = reply["token"].as_str().or(reply["access_token"].as_str());
    token.map(|token| format!("Bearer {token}")).ok_or_else(|| FetchError::passing("its token service gives no token"))
}

fn withheld(error: FetchError) -> FetchError {
    let hint =
        "its token service gets credentials only over TLS, and on another host only if .dockerconfigjson lists that";
    FetchError { cause: format!("{}; {hint}", error.cause), ..error }
}

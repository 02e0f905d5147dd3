//! What a source's Secret holds, and which host is shown it.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use url::Url;

use super::source::DOCKER_HUB_REGISTRY;
use crate::util::json::{self, Lenient};

const DOCKER_HUB_TOKEN_SERVICE: &str = "auth.docker.io";

/// Each is the value of an `Authorization` header.
#[derive(Default)]
pub struct Credentials {
    /// For whichever host the source names.
    own: Option<String>,
    /// From a Docker configuration, by host and port.
    by_host: BTreeMap<String, String>,
    /// Certificates in PEM, trusted besides the usual ones.
    pub authorities: Vec<u8>,
}

impl Credentials {
    pub fn of_secret(secret: &Value) -> Result<Self, &'static str> {
        let bytes = |key: &str| BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok();
        // `echo` and editors end a file with a line break, which no header may hold.
        let text =
            |key| bytes(key).map(|bytes| String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).to_owned());
        let own = match (text("username"), text("password"), text("token")) {
            (Some(username), Some(password), None) => Some(basic(&username, &password)),
            (None, None, token) => token.map(|token| format!("Bearer {token}")),
            _ => return Err("needs either username and password, or token"),
        };
        let docker = bytes(".dockerconfigjson").map(|config| Self::of_docker_config(&config));
        let by_host = docker.transpose()?.unwrap_or_default().by_host;
        let credentials = Self { own, by_host, authorities: bytes("ca.crt").unwrap_or_default() };
        if credentials.own.is_none() && credentials.by_host.is_empty() && credentials.authorities.is_empty() {
            return Err("has no login in .dockerconfigjson, and no username and password, token or ca.crt");
        }
        Ok(credentials)
    }

    pub fn of_docker_config(config: &[u8]) -> Result<Self, &'static str> {
        let config = json::parse(config).map_err(|_| "has a Docker configuration that is not JSON")?;
        let login = |(server, entry): (&String, &Value)| {
            let host = server.split_once("://").map_or(&**server, |(_, rest)| rest).split('/').next()?;
            let host = if matches!(host, "docker.io" | "index.docker.io") { DOCKER_HUB_REGISTRY } else { host };
            let header = match entry["auth"].text() {
                "" => basic(entry["username"].as_str()?, entry["password"].as_str()?),
                encoded => format!("Basic {}", encoded.trim()),
            };
            Some((host_and_port(&Url::parse(&format!("https://{host}")).ok()?), header))
        };
        Ok(Self { by_host: config["auths"].fields().filter_map(login).collect(), ..Self::default() })
    }

    pub fn for_source(&self, source: &Url) -> Option<&str> {
        let header = self.own.as_ref().or_else(|| self.by_host.get(&host_and_port(source)));
        if source.scheme() == "https" { header.map(String::as_str) } else { None }
    }

    /// A registry names its token service, so one on another host gets only a login that is listed for it.
    pub fn for_token_service(&self, registry: &Url, service: &Url) -> Option<&str> {
        if registry.scheme() != "https" || service.scheme() != "https" {
            return None;
        }
        let hosts = (registry.host_str(), service.host_str());
        let is_its_own = hosts.0 == hosts.1 || hosts == (Some(DOCKER_HUB_REGISTRY), Some(DOCKER_HUB_TOKEN_SERVICE));
        let listed = self.by_host.get(&host_and_port(service)).map(String::as_str);
        if is_its_own { self.for_source(registry).or(listed) } else { listed }
    }
}

fn basic(username: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}")))
}

fn host_and_port(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_go_only_to_their_own_host_and_only_over_tls() {
        let auths = json!({
            "a.test": {"username": "a", "password": "b"},
            "login.test": {"auth": "bA=="},
            "https://index.docker.io/v1/": {"auth": "aA=="},
        });
        let credentials = Credentials::of_docker_config(json!({"auths": auths}).to_string().as_bytes()).unwrap();
        let url = |text| Url::parse(text).unwrap();
        for (source, expected) in
            [("https://a.test/x", Some("Basic YTpi")), ("https://a.test:8443", None), ("http://a.test:443", None)]
        {
            assert_eq!(credentials.for_source(&url(source)), expected, "{source}");
        }
        let rows = [
            ("https://a.test", "https://a.test:5001", Some("Basic YTpi")),
            ("https://a.test", "http://a.test", None),
            ("https://a.test", "https://b.test", None),
            ("https://a.test", "https://auth.docker.io", None),
            ("https://a.test", "https://login.test", Some("Basic bA==")),
            ("https://registry-1.docker.io", "https://auth.docker.io", Some("Basic aA==")),
        ];
        for (registry, service, expected) in rows {
            assert_eq!(credentials.for_token_service(&url(registry), &url(service)), expected, "{registry} {service}");
        }
    }

    #[test]
    fn a_secret_with_nothing_usable_is_refused() {
        let rows = [
            (json!({"token": "dAo="}), Ok(Some("Bearer t".to_owned()))),
            (json!({"ca.crt": "dAo="}), Ok(None)),
            (json!({"username": "dAo="}), Err(())),
            (json!({"tokne": "dAo="}), Err(())),
        ];
        for (data, expected) in rows {
            assert_eq!(
                Credentials::of_secret(&json!({"data": data})).map(|it| it.own).map_err(drop),
                expected,
                "{data}"
            );
        }
    }
}

//! A successful answer of the API server.

use std::ops::Deref;

use bytes::Bytes;
use serde_json::Value;

use super::failure::Failure;
use crate::util::json;

/// It derefs to its body.
#[derive(Debug)]
pub struct Reply {
    pub body: Bytes,
    /// From the `Warning` headers, as for PodSecurity or a deprecated API.
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn new(body: Bytes, headers: &http::HeaderMap) -> Self {
        let values = headers.get_all(http::header::WARNING).iter();
        Self { body, warnings: values.filter_map(|value| warning_text(value.as_bytes())).collect() }
    }

    pub fn json(&self) -> Result<Value, Failure> {
        json::parse(&self.body).map_err(Failure::no_reply)
    }
}

/// A header is `299 - "TEXT"`, whose text is escaped as a JSON string is.
fn warning_text(header: &[u8]) -> Option<String> {
    serde_json::from_slice(header.strip_prefix(b"299 - ")?).ok()
}

impl From<String> for Reply {
    fn from(body: String) -> Self {
        Self { body: body.into(), warnings: Vec::new() }
    }
}

impl Deref for Reply {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.body
    }
}

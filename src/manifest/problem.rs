//! What can be wrong with content.

use std::{fmt, sync::Arc};

use super::origin::{Input, Origin};
use crate::api::Reason;

/// Why a bundle's content cannot be used at all.
#[derive(Clone, Debug)]
pub struct Invalid {
    pub reason: Reason,
    pub message: String,
    pub origin: Option<Origin>,
}

impl Invalid {
    pub fn new(message: impl Into<String>) -> Self {
        Self { reason: Reason::InvalidManifests, message: message.into(), origin: None }
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self { reason: Reason::TooLarge, ..Self::new(message) }
    }

    pub fn at(self, origin: &Origin) -> Self {
        Self { origin: Some(origin.clone()), ..self }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Some(origin) => write!(f, "{origin}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Invalid {}

/// Something that works but is probably a mistake.
#[derive(Clone, Debug)]
pub struct Warning {
    pub message: String,
    pub origin: Origin,
}

impl Warning {
    /// `field` is a part of the bundle's spec, such as `images[0]`.
    pub fn about(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: Origin { input: Arc::new(Input::named(field)), place: None } }
    }
}

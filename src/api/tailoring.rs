//! The items of `spec.values` and `spec.images`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::names::DNS_SUBDOMAIN;

/// What one `${NAME}` stands for. It has exactly one of `value`, `configMap` and `secret`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamedValue {
    /// The name, such as `CLUSTER_NAME`.
    #[schemars(length(max = 128), regex(pattern = "^[a-zA-Z_][a-zA-Z0-9_]*$"))]
    pub name: String,

    /// The value, of any type. A field that is just `${NAME}` takes that type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<AnyJson>,

    /// A key of a ConfigMap in the bundle's namespace, whose text is the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<KeyReference>,

    /// A key of a Secret in the bundle's namespace, whose text is the value. It is masked in messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<KeyReference>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct KeyReference {
    /// The name of the ConfigMap or Secret.
    #[schemars(length(max = 253), regex(pattern = DNS_SUBDOMAIN))]
    pub name: String,

    /// The key to read.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// A change to the images of one name, or to all whose names start alike.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// The image's name, without a tag. It may end in `*`, as in `quay.io/*`.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,

    /// The name to use instead. If `name` ends in `*`, so does this, and there it stands for the same text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    pub new_name: Option<String>,

    /// The tag to use instead of the image's tag and digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 128))]
    pub new_tag: Option<String>,

    /// The digest to use instead of the image's tag and digest, such as `sha256:9f2c...`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    pub digest: Option<String>,
}

// Left unparsed, so that no depth of nesting can make a bundle unreadable.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct AnyJson(#[schemars(with = "serde_json::Value")] pub Box<RawValue>);

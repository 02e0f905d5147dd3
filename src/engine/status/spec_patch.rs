//! Completes an edit of the spec that Helm 3 has sent only in part.
//!
//! The patch goes before any status write. Nothing is applied until status describes it, so the half-edited spec never is.

use serde_json::Value;

use crate::{
    api::{ManifestBundle, Reason},
    engine::context::Context,
    protocol::failure::Failure,
    util::{digest::Hash, json::Lenient},
};

/// Tries each request until the server has answered it, and no longer, because a webhook may undo what it sets.
#[derive(Debug, Default)]
pub struct SpecPatch {
    /// The generation and the request that `owed` is about.
    seen: Option<(i64, Hash)>,
    pub owed: Option<Value>,
}

impl SpecPatch {
    pub fn on_bundle(&mut self, bundle: &ManifestBundle) {
        let seen = bundle.spec_patch_request().map(|request| (bundle.generation(), Hash::of(&[request.as_bytes()])));
        if seen != self.seen {
            self.seen = seen;
            self.owed = bundle.owed_spec_patch();
        }
    }

    /// Notes that the server has stored this patch, or has refused it for good.
    pub fn answered(&mut self, patch: &Value, refusal: Option<Failure>, context: &mut Context) {
        self.owed.take_if(|owed| owed == patch);
        let fields = patch.fields().map(|(field, _)| format!("spec.{field}")).collect::<Vec<_>>().join(", ");
        match refusal {
            None => context.inform(Reason::SpecPatched, format!("set {fields} as the chart asks")),
            Some(failure) => {
                // The server's words could quote the patch, whose values no content has had and nothing can mask.
                let message = format!("cannot set {fields} as the chart asks: {}", failure.reason());
                context.warn(Reason::SpecNotPatched, message);
            }
        }
    }
}

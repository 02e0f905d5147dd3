//! Values as JSON and YAML text.

use clap::ValueEnum;
use serde_json::Value;

use super::{exit::OrStop, secrets::redactor, terminal};
use crate::{
    manifest::{Input, plain_documents},
    util::{
        json::{Lenient, drop_nulls, escape_for_yaml, scalars},
        masking::Masked,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    /// YAML documents, or one JSON List.
    pub fn objects(self, objects: &[Value]) -> Masked {
        redactor().mask_copies_in(&objects.into(), |objects| self.unmasked_objects(objects.items()))
    }

    pub fn unmasked_objects(self, objects: &[Value]) -> String {
        match self {
            Self::Json => self.render(&serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects})),
            Self::Yaml => objects.iter().map(|object| format!("---\n{}", self.render(object))).collect(),
        }
    }

    /// One document, with a final line end.
    pub fn document(self, value: &Value) -> Masked {
        redactor().mask_copies_in(value, |value| self.render(value))
    }

    /// Prints one document, without the fields that are null.
    pub fn print(self, mut data: Value) -> OrStop<()> {
        drop_nulls(&mut data);
        terminal::print(&self.document(&data))
    }

    fn render(self, value: &Value) -> String {
        match self {
            Self::Json => json(value),
            // JSON is YAML too, and only harder on the eye.
            Self::Yaml => faithful_yaml(value).unwrap_or_else(|| json(value)),
        }
    }
}

fn json(value: &Value) -> String {
    escape_for_yaml(format!("{value:#}\n"))
}

/// Long lines are not folded, so that a small change stays a small diff.
pub fn yaml(value: &Value) -> Option<String> {
    emit(value, true)
}

fn emit(value: &Value, blocks: bool) -> Option<String> {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, compact_list_indent: true, prefer_block_scalars: blocks };
    serde_saphyr::to_string_with_options(value, options).ok()
}

/// YAML that is safe to print, and that kubectl reads back as the same value.
pub fn faithful_yaml(value: &Value) -> Option<String> {
    let text = emit(value, !has_tab_first(value))?;
    let is_plain = !text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'));
    let read_back = plain_documents(Input::default(), &text).ok()?;
    (is_plain && read_back == std::slice::from_ref(value) && escape_for_yaml(text.clone()) == text).then_some(text)
}

/// kubectl refuses a block of text that starts with a tab, although YAML allows it.
fn has_tab_first(value: &Value) -> bool {
    scalars(value).any(|it| it.text().trim_start_matches(['\n', ' ']).starts_with('\t'))
}

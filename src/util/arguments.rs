//! Parsers for the command-line values that both programs take.

use std::time::Duration;

use jiff::SignedDuration;

use super::text::is_dns_label;

pub fn name(text: &str) -> Result<String, String> {
    let rule = "use up to 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end";
    if text.len() <= 253 && text.split('.').all(is_dns_label) { Ok(text.into()) } else { Err(rule.into()) }
}

pub fn namespace(text: &str) -> Result<String, String> {
    let rule = "use up to 63 lower-case letters, digits and '-', with a letter or digit at each end";
    if text.len() <= 63 && is_dns_label(text) { Ok(text.into()) } else { Err(rule.into()) }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = if text == "0" { Some(SignedDuration::ZERO) } else { text.parse().ok() };
    parsed.and_then(|parsed| parsed.try_into().ok()).ok_or_else(|| "write it as 90s, 10m or 1h30m".into())
}

pub fn or_empty(parse: fn(&str) -> Result<String, String>) -> impl Fn(&str) -> Result<String, String> + Clone {
    move |text| if text.is_empty() { Ok(String::new()) } else { parse(text) }
}

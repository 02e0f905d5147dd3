use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::util::{
    digest::sha256_hex,
    text::{bounded, one_line},
};

fn set_of(values: impl IntoIterator<Item = impl AsRef<str>>) -> SecretSet {
    let mut builder = SecretSetBuilder::default();
    for value in values {
        builder.add(value.as_ref().as_bytes());
    }
    builder.finish()
}

fn mask(value: &str, text: &str) -> String {
    Masked::new(text, &[&set_of([value])]).into()
}

fn long_value(parts: usize) -> String {
    (0..parts).map(|part| sha256_hex(&part.to_be_bytes())[..7].to_owned() + "!").collect()
}

#[test]
fn no_spelling_of_a_value_survives() {
    let value = "hun\"ter  <é>\n2%41\\n?";
    let quoted = json!(value).to_string();
    let each_byte = |spell: fn(u8) -> String, between| value.bytes().map(spell).collect::<Vec<_>>().join(between);
    let spellings = [
        value.to_owned(),
        one_line(value, usize::MAX),
        quoted.replace('<', "\\u003c").replace('é', "\\u00e9"),
        json!(quoted).to_string(),
        value.escape_default().to_string(),
        form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        value.replace('<', "&lt;").replace('"', "&#34;"),
        BASE64_STANDARD.encode(value),
        BASE64_URL_SAFE_NO_PAD.encode(format!("user:{value}")),
        each_byte(|byte| format!("{byte:02x}"), ""),
        each_byte(|byte| byte.to_string(), " "),
        each_byte(|byte| format!("{byte:#x}"), ", "),
    ];
    for spelling in spellings {
        let masked = mask(value, &format!("no [{spelling}] here")).replace(['"', '\\'], "");
        assert_eq!(masked, "no [***] here", "{spelling}");
    }
}

#[test]
fn a_short_value_is_masked_only_as_a_whole_word() {
    assert_eq!(mask("42", "42 in 1420, 421 or (42)"), "*** in 1420, 421 or (***)");
    assert_eq!(mask("hunter2", "NotHunter2 or Nothunter2Yet"), "NotHunter2 or ***");
    assert_eq!(mask(" \n", "nothing to find"), "nothing to find");
}

#[test]
fn values_that_overlap_leave_nothing_of_each_other() {
    let set = set_of(["first-and", "and-second"]);
    assert_eq!(Masked::new("(first-and-second)", &[&set]), "(***)");
}

#[test]
fn a_long_value_is_found_after_someone_has_cut_it() {
    let value = long_value(1000);
    assert_eq!(mask(&value, &format!("token {}... was refused", &value[..70])), "token ***... was refused");
    assert_eq!(mask(&value, &format!("ends in {}", &value[value.len() - 16..])), "ends in ***");
}

#[test]
fn bounding_a_text_before_it_is_masked_leaves_nothing_of_a_value() {
    let value = long_value(3);
    let text = format!("{} {value}", "word ".repeat(40));
    for max_bytes in 195..text.len() {
        let masked = mask(&value, &bounded(&text, max_bytes));
        assert!(masked.starts_with("word word") && masked.ends_with("word ***[…]"), "{masked}");
    }
}

#[test]
fn a_value_takes_about_its_own_size_however_often_it_is_given() {
    let value = long_value(1000);
    assert_eq!(set_of(vec![&value; 50]).bytes(), value.len());
}

#[test]
fn data_keeps_its_syntax_and_its_keys() {
    let set = set_of(["hunter2", "7"]);
    let masked =
        Masked::of_data(&json!({"a": ["x hunter2", 7]}), &[&set], &PublicNames::default(), ToString::to_string);
    assert_eq!(masked, r#"{"a":["x ***",7]}"#);
}

#[test]
fn a_masked_text_shows_what_to_mask_in_the_same_text() {
    let rows: [(_, _, _, Option<&[&str]>); 7] = [
        ("password *** was refused", false, "password a b was refused", Some(&["a b"])),
        ("***:***@db", false, "app:p@ss@db", Some(&["app", "p@ss"])),
        ("key *** was ref", true, "key abc was refused", Some(&["abc"])),
        ("key ***", true, "key abc def", Some(&["abc def"])),
        ("password *** was refused", false, "password a was accepted", None),
        ("password ***", false, "password ", None),
        ("no mask", false, "no mask at all", None),
    ];
    for (masked, is_cut, text, expected) in rows {
        assert_eq!(fillings(masked, is_cut, text).as_deref(), expected, "{masked}");
    }
}

proptest! {
    #[test]
    fn any_value_is_masked_in_any_text(before in "\\PC{0,20}", value in "[a-z]{6}\\PC{0,40}", after in "\\PC{0,20}") {
        let text = format!("{before}{value}{after}");
        prop_assert!(!mask(&value, &text).contains(&value[..6]));
    }

    #[test]
    fn broken_escapes_are_only_text(text in "[\\\\%&#;{}uUx0-9a-fé ,=\\]]{0,40}") {
        let masked = mask("1", &(text + " 1"));
        prop_assert!(masked.ends_with(MASK));
    }
}

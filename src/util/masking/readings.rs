//! The ways in which a text may spell a value. Decoding the text saves keeping each value in every spelling.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};

/// A message that quotes another message escapes its values twice.
const ROUNDS_OF_ESCAPING: usize = 3;
/// Shorter runs of letters and digits are words far more often than they are encoded values.
const SHORTEST_ENCODED_BYTES: usize = 8;

/// If the bytes start with an escape, returns its length and adds what it stands for.
type Unescape = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

/// A text with some encoding undone.
#[derive(Clone)]
pub struct Reading {
    pub bytes: Vec<u8>,
    /// For each byte, the part of the text that it came from.
    pub places: Vec<Range<usize>>,
}

/// Calls `visit` with the text as it is, and with each decoded form that differs from it.
pub fn for_each(text: &str, mut visit: impl FnMut(&Reading)) {
    let plain = Reading { bytes: text.into(), places: (0..text.len()).map(|at| at..at + 1).collect() };
    visit(&plain);
    let escapes = [('\\', backslash as Unescape), ('%', percent), ('&', entity), ('[', listed_byte)];
    for (sign, unescape) in escapes {
        if !text.contains(sign) {
            continue;
        }
        let first = plain.unescaped(unescape);
        for reading in std::iter::successors(first, |it| it.unescaped(unescape)).take(ROUNDS_OF_ESCAPING) {
            visit(&reading);
        }
    }
    for run in runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte)) {
        // The encoded part need not start where the run does.
        for start in run.start..run.start + 4 {
            visit(&base64(text, start..run.end));
        }
    }
    for run in runs(text, |byte| byte.is_ascii_hexdigit()) {
        for start in run.start..run.start + 2 {
            visit(&hex(text, start..run.end));
        }
    }
}

impl Reading {
    /// `None` means that it has no such escape.
    fn unescaped(&self, unescape: Unescape) -> Option<Self> {
        let mut reading = Self { bytes: Vec::new(), places: Vec::new() };
        let mut at = 0;
        while at < self.bytes.len() {
            let length = unescape(&self.bytes[at..], &mut reading.bytes).unwrap_or_else(|| {
                reading.bytes.push(self.bytes[at]);
                1
            });
            reading.places.resize(reading.bytes.len(), self.places[at].start..self.places[at + length - 1].end);
            at += length;
        }
        (reading.bytes != self.bytes).then_some(reading)
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn push_char(code: u32, bytes: &mut Vec<u8>) -> Option<()> {
    bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes());
    Some(())
}

/// As JSON, Go and Rust quote a string.
fn backslash(text: &[u8], bytes: &mut Vec<u8>) -> Option<usize> {
    match text.strip_prefix(b"\\")? {
        [b'u', b'{', rest @ ..] => {
            let digits = rest.iter().take(7).position(|&byte| byte == b'}')?;
            push_char(number(&rest[..digits], 16)?, bytes).map(|()| digits + 4)
        }
        [b'u', rest @ ..] => push_char(number(rest.get(..4)?, 16)?, bytes).map(|()| 6),
        [b'U', rest @ ..] => push_char(number(rest.get(..8)?, 16)?, bytes).map(|()| 10),
        [b'x', rest @ ..] => {
            bytes.push(number(rest.get(..2)?, 16)? as u8);
            Some(4)
        }
        [letter, ..] => {
            bytes.push(if b"abfnrtv".contains(letter) { b' ' } else { *letter });
            Some(2)
        }
        [] => None,
    }
}

/// As in a URL.
fn percent(text: &[u8], bytes: &mut Vec<u8>) -> Option<usize> {
    bytes.push(number(text.strip_prefix(b"%")?.get(..2)?, 16)? as u8);
    Some(3)
}

/// As in the HTML of a proxy's error page.
fn entity(text: &[u8], bytes: &mut Vec<u8>) -> Option<usize> {
    let end = text.strip_prefix(b"&")?.iter().take(9).position(|&byte| byte == b';')? + 1;
    let code = match &text[1..end] {
        b"amp" => '&'.into(),
        b"lt" => '<'.into(),
        b"gt" => '>'.into(),
        b"quot" | b"apos" => '"'.into(),
        [b'#', b'x', digits @ ..] => number(digits, 16)?,
        [b'#', digits @ ..] => number(digits, 10)?,
        _ => return None,
    };
    push_char(code, bytes).map(|()| end + 1)
}

/// As Go prints a Secret's data: `[104 105]`, or `[]byte{0x68, 0x69}`.
fn listed_byte(text: &[u8], bytes: &mut Vec<u8>) -> Option<usize> {
    if !text.first()?.is_ascii_digit() {
        return None;
    }
    let end = text.iter().take(5).position(|byte| b" ,]}".contains(byte))?;
    let code = match text[..end].strip_prefix(b"0x") {
        Some(digits) => number(digits, 16),
        None => number(&text[..end], 10),
    };
    bytes.push(code?.try_into().ok()?);
    Some(end + text[end..].iter().take_while(|byte| b" ,".contains(byte)).count())
}

fn runs(text: &str, is_in_alphabet: impl Fn(u8) -> bool) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut start = 0;
    for run in text.as_bytes().split(|&byte| !is_in_alphabet(byte)) {
        if run.len() >= SHORTEST_ENCODED_BYTES {
            runs.push(start..start + run.len());
        }
        start += run.len() + 1;
    }
    runs
}

fn base64(text: &str, run: Range<usize>) -> Reading {
    // Zeros complete the last group, so that a run which was cut or unpadded can be read too.
    let encoded = text[run.clone()].replace('-', "+").replace('_', "/") + &"AAA"[..(4 - run.len() % 4) % 4];
    let mut bytes = BASE64_STANDARD_NO_PAD.decode(encoded).unwrap_or_default();
    bytes.truncate(run.len() * 3 / 4);
    let end = run.end + text[run.end..].bytes().take(2).take_while(|&byte| byte == b'=').count();
    Reading { places: vec![run.start..end; bytes.len()], bytes }
}

fn hex(text: &str, run: Range<usize>) -> Reading {
    let pairs = text.as_bytes()[run.clone()].chunks_exact(2);
    let bytes: Vec<_> = pairs.filter_map(|pair| Some(number(pair, 16)? as u8)).collect();
    Reading { places: vec![run; bytes.len()], bytes }
}

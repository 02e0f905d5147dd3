//! Stored bytes to text.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use flate2::read::MultiGzDecoder;

use super::problem::Invalid;

pub fn too_large() -> Invalid {
    Invalid::too_large("the manifests are larger than 64 MiB unpacked")
}

/// Unpacks gzip, up to `max_bytes`, and reads UTF-8 or whatever a byte order mark announces.
pub fn decode(bytes: &[u8], max_bytes: usize) -> Result<Cow<'_, str>, Invalid> {
    if is_gzip(bytes) {
        return Ok(text(&unpack(bytes, max_bytes)?)?.into_owned().into());
    }
    if bytes.len() > max_bytes { Err(too_large()) } else { text(bytes) }
}

/// The size is measured before anything is kept, so that a bomb costs no memory.
pub fn unpack(gzip: &[u8], max_bytes: usize) -> Result<Vec<u8>, Invalid> {
    let damaged = |error| Invalid::new(format!("the gzip data is damaged: {error}"));
    let size = io::copy(&mut MultiGzDecoder::new(gzip).take(max_bytes as u64 + 1), &mut io::sink()).map_err(damaged)?;
    if size > max_bytes as u64 {
        return Err(too_large());
    }
    let mut unpacked = Vec::with_capacity(size as usize);
    MultiGzDecoder::new(gzip).read_to_end(&mut unpacked).map_err(damaged)?;
    Ok(unpacked)
}

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

fn text(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    match encoding_rs::UTF_8.decode(bytes) {
        // Masking could not find a value whose letters have NULs between them.
        (text, _, false) if !text.contains('\0') => Ok(text),
        _ => Err(Invalid::new("this is not UTF-8 text, or UTF-16 with a byte order mark")),
    }
}

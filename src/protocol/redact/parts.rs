//! The parts of a value that are secret by themselves.

/// A shorter segment of a URL is an ordinary word, such as `services`, more often than a token.
const SHORTEST_TOKEN: usize = 16;

/// Of a URL, only the user info, the values of the parameters and the long segments count. Of anything else, all do.
pub fn secret_parts(value: &[u8]) -> Vec<&[u8]> {
    let Some(mark) = value.windows(3).position(|bytes| bytes == b"://") else { return split(value).collect() };
    let before_scheme = value[..mark].iter().rposition(is_separator).unwrap_or(0);
    let rest = &value[mark + 3..];
    // A password may have any character that should have been escaped, so the last `@` ends it.
    let (user_info, rest) = rest.split_at(rest.iter().rposition(|&byte| byte == b'@').unwrap_or(0));
    let (address, parameters) = rest.split_at(rest.iter().position(starts_a_parameter).unwrap_or(rest.len()));

    let mut parts: Vec<_> = split(&value[..before_scheme]).chain(split(user_info)).collect();
    parts.extend(split(address).filter(|segment| segment.len() >= SHORTEST_TOKEN));
    for parameter in parameters.split(starts_a_parameter) {
        let name = parameter.iter().position(|&byte| byte == b'=').unwrap_or(0);
        // A token in base64 may end in `=`, and is no name.
        let is_padded = parameter[name..].iter().all(|&byte| byte == b'=');
        parts.extend(split(if is_padded { parameter } else { &parameter[name..] }));
    }
    parts
}

fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(is_separator)
}

fn is_separator(byte: &u8) -> bool {
    b",;:@/?&=".contains(byte)
}

/// Connection strings use `;` and `,` as a query uses `&`.
fn starts_a_parameter(byte: &u8) -> bool {
    b"?&#;,".contains(byte)
}

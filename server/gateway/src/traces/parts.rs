//! How many parts an export has. Two bytes can decode to a hundred, so they are counted first.

use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};

/// The tags that lead from an export to its spans' attributes, and to its resources'.
const PATHS: [&[u32]; 2] = [&[1, 2, 2, 9], &[1, 1, 1]];

pub fn in_protobuf(body: &[u8]) -> usize {
    PATHS.iter().map(|path| along(path, body)).sum()
}

/// Stops at a fault, as decoding will.
fn along(path: &[u32], mut message: &[u8]) -> usize {
    let (Some((wanted, deeper)), mut count) = (path.split_first(), 0) else { return 0 };
    while let Ok((tag, wire_type)) = decode_key(&mut message) {
        let field = message;
        if skip_field(wire_type, tag, &mut message, DecodeContext::default()).is_err() {
            break;
        }
        if (tag, wire_type) == (*wanted, WireType::LengthDelimited) {
            let mut inner = field.get(..field.len() - message.len()).unwrap_or_default();
            count += 1 + prost::decode_length_delimiter(&mut inner).map_or(0, |_| along(deeper, inner));
        }
    }
    count
}

/// Objects and arrays, but not the brackets in a prompt.
pub fn in_json(body: &[u8]) -> usize {
    let (mut bytes, mut in_text, mut count) = (body.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_text = !in_text,
            b'{' | b'[' if !in_text => count += 1,
            _ => {}
        }
    }
    count
}

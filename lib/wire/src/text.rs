//! Text files as people save them: with a byte order mark, as UTF-16, with any line ending.

/// The text, with `\n` between its lines.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| "the file is not valid UTF-16".to_owned())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            String::from_utf8(rest.to_vec()).map_err(|error| {
                let line =
                    rest[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
                format!("line {line} is not UTF-8; save the file as UTF-8")
            })?
        }
    };
    if text.contains('\0') {
        return Err("the file holds NUL bytes; save it as UTF-8".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

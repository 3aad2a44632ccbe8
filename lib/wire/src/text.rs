//! Text files as people save them: with a byte order mark, as UTF-16, with any line ending.

/// The text, with `\n` between its lines.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => from_utf8(rest)?,
    };
    if text.contains('\0') {
        return Err("the file holds NUL bytes; save it as UTF-8".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn from_utf16(bytes: &[u8], read_unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, _odd_byte) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(read_unit).collect();
    String::from_utf16(&units).map_err(|_| "the file is not valid UTF-16".to_owned())
}

fn from_utf8(bytes: &[u8]) -> Result<String, String> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.into()),
        Err(error) => {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Err(format!("line {line} is not UTF-8; save the file as UTF-8"))
        }
    }
}

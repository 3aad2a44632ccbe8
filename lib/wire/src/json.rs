//! JSON as JavaScript and game engines write it, where that is not how serde reads it.

use std::borrow::Cow;
use std::fmt::Display;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Number;

const ESCAPE_BYTES: usize = r"\ud83d".len();
const REPLACEMENT: &[u8; ESCAPE_BYTES] = br"\ufffd";
/// Above this, a float no longer tells neighbouring whole numbers apart.
const WHOLE_FLOAT_MAX: f64 = (1_u64 << 53) as f64;

/// The UTF-16 unit of the `\uXXXX` escape that starts at `at`.
fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// Replaces each half of a surrogate pair that stands alone with U+FFFD.
///
/// A script makes one by cutting a string, as in `name[0]`, and serde refuses the whole text for it.
pub fn well_formed(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    if !json.contains(&b'\\') {
        return mended;
    }
    let mut at = 0;
    while at < json.len() {
        if json[at] != b'\\' {
            at += 1;
            continue;
        }
        at += match (escaped_unit(json, at), escaped_unit(json, at + ESCAPE_BYTES)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 2 * ESCAPE_BYTES,
            (Some(0xd800..=0xdfff), _) => {
                mended.to_mut()[at..at + ESCAPE_BYTES].copy_from_slice(REPLACEMENT);
                ESCAPE_BYTES
            }
            // The escaped character may be a backslash, which starts no escape of its own.
            _ => 2,
        };
    }
    mended
}

/// A JavaScript number as it would come through JSON, where a whole one has no point. It is `None` for one
/// that is not finite, or is so large that JSON would write it another way.
#[inline]
pub fn json_number(number: f64) -> Option<serde_json::Value> {
    const WHOLE_MAX: f64 = (1_u64 << 53) as f64;
    if number.is_nan() || number.abs() >= WHOLE_MAX {
        return None;
    }
    let whole = number as i64;
    Some(if whole as f64 == number { whole.into() } else { number.into() })
}

/// A parser's error without its line and column, for JSON that the error's reader has never seen.
pub fn without_position(error: impl Display) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().to_owned()
}

/// A whole number that may be written as `1`, `1.0` or `1e0`. Some engines have only floats.
#[derive(Debug, Clone, Copy)]
pub struct Whole(pub u64);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = Number::deserialize(deserializer)?;
        if let Some(whole) = number.as_u64() {
            return Ok(Self(whole));
        }
        if let Some(float) = number.as_f64()
            && float.fract() == 0.0
            && (0.0..=WHOLE_FLOAT_MAX).contains(&float)
        {
            return Ok(Self(float as u64));
        }
        Err(D::Error::custom(format_args!("{number} is not a whole number from 0 up")))
    }
}

/// Reads a [`Whole`] into a plain field, through `#[serde(deserialize_with)]`.
pub fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Whole::deserialize(deserializer).map(|Whole(number)| number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_run_of_utf16_units_reads_as_its_lossy_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let alphabet = [0xd83d, 0xdc3a, 0xdbff, 0xdfff, 0xe9, 0x5c, 0x75, 0x64, 0x38];
            let units: Vec<u16> =
                (0..rng.u8(..10)).map(|_| rng.choice(alphabet).unwrap()).collect();
            let write = |unit: &u16| match u8::try_from(*unit) {
                Ok(b'\\') => r"\\".to_owned(),
                Ok(byte @ ..0x80) => char::from(byte).into(),
                _ => format!(r"\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(write).collect::<String>());

            let read: String = serde_json::from_slice(&well_formed(json.as_bytes())).unwrap();

            assert_eq!(read, String::from_utf16_lossy(&units), "{json}");
        }
    }

    #[test]
    fn an_escaped_backslash_starts_no_escape() {
        assert_eq!(well_formed(br#""\\ud83d""#), &br#""\\ud83d""#[..]);
    }

    #[test]
    fn a_whole_number_may_have_a_point_or_an_exponent_but_no_fraction() {
        let read = |json| serde_json::from_str(json).map(|Whole(number)| number).ok();
        let wholes = ["1", "1.0", "1.2e1", "-0.0", "18446744073709551615"];
        assert_eq!(wholes.map(read), [1, 1, 12, 0, u64::MAX].map(Some));
        assert_eq!(["1.5", "-1", "-1.0", "1e30", "\"1\""].map(read), [None; 5]);
    }
}

//! LEB128 integers, and a reader that fails instead of running past its end.

use crate::close::Close;
use crate::encoding::malformed;

#[inline]
pub(crate) fn write_unsigned(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Uses the zigzag encoding, so that small values of either sign stay short.
pub(crate) fn write_signed(out: &mut Vec<u8>, value: i64) {
    write_unsigned(out, ((value << 1) ^ (value >> 63)) as u64);
}

/// Writes the length first.
pub(crate) fn write_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    write_unsigned(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Takes values from the front of a message.
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// What has not been read yet.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.0
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Result<&'a [u8], Close> {
        self.0.split_off(..count).ok_or_else(|| malformed("it ends early"))
    }

    /// Reads a length, and that many bytes.
    pub(crate) fn sized(&mut self) -> Result<&'a [u8], Close> {
        let count = self.unsigned()?;
        self.bytes(count as usize)
    }

    pub(crate) fn byte(&mut self) -> Result<u8, Close> {
        Ok(self.bytes(1)?[0])
    }

    pub(crate) fn unsigned(&mut self) -> Result<u64, Close> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(malformed("an integer is too long"))
    }

    pub(crate) fn signed(&mut self) -> Result<i64, Close> {
        let value = self.unsigned()?;
        Ok((value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// Reads a little-endian `f64`.
    pub(crate) fn double(&mut self) -> Result<f64, Close> {
        let bytes = self.bytes(size_of::<f64>())?;
        Ok(f64::from_le_bytes(bytes.as_chunks().0[0]))
    }

    /// Reads a little-endian `f32`.
    pub(crate) fn finite(&mut self) -> Result<f64, Close> {
        let bytes = self.bytes(4)?;
        let value = f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        if value.is_finite() { Ok(value.into()) } else { Err(malformed("a number is not finite")) }
    }
}

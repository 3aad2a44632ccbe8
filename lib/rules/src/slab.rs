//! Reads TaleSpire slabs, version 2: base64 of gzip of the layout below.
//!
//! Little-endian: `u32` magic, `u16` version, `u16` layouts, `u16` creatures; for each layout a
//! 16-byte id in .NET GUID order, a `u16` count and a reserved `u16`; then for each asset a `u64`
//! that holds, from the low bits, x, y and z (18 bits each, in hundredths) and the rotation (5 bits,
//! in steps of 15°).

use std::io::Read;
use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use wire::limits::TILES_PER_ACTION;

use crate::tile::NewTile;

const MAGIC: u32 = 0xD1CE_FACE;
const VERSION: u16 = 2;
/// TaleSpire's own limit.
const GZIP_BYTES_MAX: usize = 30_720;
/// The most that a slab within the tile limit can need: each asset with a layout of its own.
const INFLATED_BYTES_MAX: usize =
    HEADER_BYTES + TILES_PER_ACTION * (LAYOUT_BYTES + ASSET_BYTES) + TRAILER_BYTES;
const HEADER_BYTES: usize = 10;
const LAYOUT_BYTES: usize = 20;
const ASSET_BYTES: usize = 8;
const TRAILER_BYTES: usize = 2;

/// Why a text is not a slab that can be pasted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadSlab {
    #[error("this is not a slab, which is a long line of base64")]
    Base64,
    #[error("the slab is too big: {0} bytes of gzip, and the limit is {GZIP_BYTES_MAX}")]
    TooBig(usize),
    #[error("the slab is too big: it inflates past the limit of {INFLATED_BYTES_MAX} bytes")]
    InflatesTooFar,
    #[error("the slab is damaged or truncated: its gzip cannot be read")]
    Gzip,
    #[error("this is not a slab: its magic number is wrong")]
    Magic,
    #[error("this is a version {0} slab, and only version 2 can be pasted")]
    Version(u16),
    #[error("the slab holds creatures, which cannot be pasted")]
    Creatures,
    #[error("the slab is truncated")]
    Truncated,
    #[error("the slab has {0} bytes after its last asset")]
    Trailing(usize),
    #[error("the slab has {0} assets, and the limit is {TILES_PER_ACTION} tiles")]
    TooManyAssets(usize),
}

impl BadSlab {
    pub(crate) fn code(&self) -> &'static str {
        if matches!(self, Self::TooManyAssets(_)) { "too_many_tiles" } else { "bad_slab" }
    }
}

/// The tiles of a slab, with each asset named by its GUID.
pub fn decode(text: &str) -> Result<Vec<NewTile>, BadSlab> {
    let text: String = text.chars().filter(|c| !c.is_whitespace() && *c != '\u{feff}').collect();
    let padding =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let gzip = GeneralPurpose::new(&base64::alphabet::STANDARD, padding)
        .decode(text.trim_matches('`'))
        .map_err(|_| BadSlab::Base64)?;
    read_layouts(&inflate(&gzip)?)
}

fn inflate(gzip: &[u8]) -> Result<Vec<u8>, BadSlab> {
    if gzip.len() > GZIP_BYTES_MAX {
        return Err(BadSlab::TooBig(gzip.len()));
    }
    // The trailer states the size, but may lie: the read is what enforces the limit.
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(gzip)
        .take(INFLATED_BYTES_MAX as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|_| BadSlab::Gzip)?;
    if bytes.len() > INFLATED_BYTES_MAX { Err(BadSlab::InflatesTooFar) } else { Ok(bytes) }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], BadSlab> {
    let (head, rest) = bytes.split_first_chunk().ok_or(BadSlab::Truncated)?;
    *bytes = rest;
    Ok(*head)
}

fn read_layouts(mut bytes: &[u8]) -> Result<Vec<NewTile>, BadSlab> {
    let bytes = &mut bytes;
    if u32::from_le_bytes(take(bytes)?) != MAGIC {
        return Err(BadSlab::Magic);
    }
    let version = u16::from_le_bytes(take(bytes)?);
    if version != VERSION {
        return Err(BadSlab::Version(version));
    }
    let layout_count = u16::from_le_bytes(take(bytes)?);
    let creature_count = u16::from_le_bytes(take(bytes)?);
    if creature_count != 0 {
        return Err(BadSlab::Creatures);
    }

    let mut layouts = Vec::new();
    for _ in 0..layout_count {
        let asset = guid(take(bytes)?);
        let count = u16::from_le_bytes(take(bytes)?);
        let _reserved: [u8; 2] = take(bytes)?;
        layouts.push((asset, usize::from(count)));
    }
    let total = layouts.iter().map(|(_, count)| count).sum();
    if total > TILES_PER_ACTION {
        return Err(BadSlab::TooManyAssets(total));
    }

    let mut tiles = Vec::with_capacity(total);
    for (asset, count) in layouts {
        for _ in 0..count {
            let packed = u64::from_le_bytes(take(bytes)?);
            let position = [0, 18, 36].map(|shift| ((packed >> shift) & 0x3_ffff) as f64 / 100.0);
            let rotation = ((packed >> 54) & 0x1f) as f64 * 15.0;
            tiles.push(NewTile { asset: asset.clone(), position, rotation });
        }
    }
    // TaleSpire ends a slab with two zero bytes.
    if bytes.iter().any(|byte| *byte != 0) {
        Err(BadSlab::Trailing(bytes.len()))
    } else {
        Ok(tiles)
    }
}

/// .NET stores the first three groups of a GUID little-endian.
fn guid(bytes: [u8; 16]) -> Arc<str> {
    let groups: [&[usize]; 5] =
        [&[3, 2, 1, 0], &[5, 4], &[7, 6], &[8, 9], &[10, 11, 12, 13, 14, 15]];
    let hex = |group: &[usize]| group.iter().map(|at| format!("{:02x}", bytes[*at])).collect();
    groups.map::<_, String>(hex).join("-").into()
}

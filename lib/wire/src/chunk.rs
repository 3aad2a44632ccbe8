//! `chunk` messages: the terrain near a player.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::close::Close;
use crate::encoding::{Encoding, malformed, tag};
use crate::entity::{from_thousandths, to_thousandths};
use crate::varint::{Reader, write_signed};

/// The side of a heightfield chunk. It has a sample at each metre, both borders included.
pub const HEIGHT_CHUNK_METRES: usize = 32;
/// The side of a tilemap chunk.
pub const TILE_CHUNK_CELLS: usize = 16;

/// A chunk's place on the grid of chunks, along the world's x and z axes.
pub type ChunkKey = [i32; 2];

/// One square of terrain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Chunk {
    Heightfield(HeightChunk),
    Tilemap(TileChunk),
}

/// A square of hills.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HeightChunk {
    #[serde(rename = "chunk")]
    pub key: ChunkKey,
    /// Metres on the millimetre grid, in rows of rising z.
    pub heights: Vec<f64>,
}

/// A square of 2D cells.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TileChunk {
    #[serde(rename = "chunk")]
    pub key: ChunkKey,
    /// The names of the tiles in this chunk.
    pub palette: Vec<Arc<str>>,
    /// In rows of rising y: 0 for an empty cell, else one more than an index into the palette.
    pub cells: Vec<u16>,
}

impl HeightChunk {
    /// Samples along one side.
    pub const SIDE: usize = HEIGHT_CHUNK_METRES + 1;
}

impl TileChunk {
    /// A chunk with no tiles.
    pub fn empty(key: ChunkKey) -> Self {
        Self { key, palette: Vec::new(), cells: vec![0; TILE_CHUNK_CELLS.pow(2)] }
    }

    /// The name of the tile in the cell at `index`.
    pub fn get(&self, index: usize) -> Option<&Arc<str>> {
        let at = self.cells[index].checked_sub(1)?;
        Some(&self.palette[usize::from(at)])
    }

    /// Fills or empties the cell at `index`.
    pub fn set(&mut self, index: usize, tile: Option<&str>) {
        let Some(tile) = tile else {
            self.cells[index] = 0;
            return;
        };
        let at = match self.palette.iter().position(|name| **name == *tile) {
            Some(at) => at,
            None => {
                self.palette.push(tile.into());
                self.palette.len() - 1
            }
        };
        self.cells[index] = at as u16 + 1;
    }
}

impl Chunk {
    /// Where the chunk lies.
    pub fn key(&self) -> ChunkKey {
        match self {
            Self::Heightfield(chunk) => chunk.key,
            Self::Tilemap(chunk) => chunk.key,
        }
    }

    /// Appends the message.
    pub fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "chunk")]
        struct Message<'a> {
            #[serde(flatten)]
            chunk: &'a Chunk,
        }

        let (Self::Heightfield(chunk), Encoding::Binary) = (self, encoding) else {
            encoding.write_plain(out, &Message { chunk: self });
            return;
        };
        out.push(tag::HEIGHTS);
        for part in chunk.key {
            write_signed(out, part.into());
        }
        // Neighbouring heights are close, so their differences are short.
        let mut previous = 0;
        for height in chunk.heights.iter().copied().map(to_thousandths) {
            write_signed(out, height.wrapping_sub(previous));
            previous = height;
        }
    }

    pub(crate) fn unpack_heights(body: &[u8]) -> Result<Self, Close> {
        let mut reader = Reader::new(body);
        let key = [reader.signed()? as i32, reader.signed()? as i32];
        let mut height = 0_i64;
        let mut heights = Vec::with_capacity(HeightChunk::SIDE.pow(2));
        for _ in 0..HeightChunk::SIDE.pow(2) {
            height = height.wrapping_add(reader.signed()?);
            heights.push(from_thousandths(height));
        }
        Ok(Self::Heightfield(HeightChunk { key, heights }))
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self, Close> {
        let chunk = serde_json::from_slice(json).map_err(malformed)?;
        let is_whole = match &chunk {
            Self::Heightfield(chunk) => chunk.heights.len() == HeightChunk::SIDE.pow(2),
            Self::Tilemap(TileChunk { cells, palette, .. }) => {
                cells.len() == TILE_CHUNK_CELLS.pow(2)
                    && cells.iter().all(|cell| usize::from(*cell) <= palette.len())
            }
        };
        if is_whole { Ok(chunk) } else { Err(malformed("a chunk has the wrong size")) }
    }
}

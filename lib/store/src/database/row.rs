//! The values that go into a statement, and those that come out of it.

use wire::{InstanceId, RoomId};

use crate::error::StoreError;

/// One parameter of a statement. No column is nullable: an empty text or 0 stands for none.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Param<'a> {
    Number(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl From<u64> for Param<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number.try_into().unwrap_or(i64::MAX))
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a Vec<u8>> for Param<'a> {
    fn from(bytes: &'a Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl<'a> From<&'a [u8]> for Param<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

impl<'a> From<&'a String> for Param<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a RoomId> for Param<'a> {
    fn from(id: &'a RoomId) -> Self {
        Self::Text(id.as_str())
    }
}

impl<'a> From<&'a InstanceId> for Param<'a> {
    fn from(id: &'a InstanceId) -> Self {
        Self::Text(id.as_str())
    }
}

/// The parameters of one statement, from `$1` on.
macro_rules! params {
    ($($value:expr),* $(,)?) => { Vec::from([$($crate::database::Param::from($value)),*]) };
}
pub(crate) use params;

/// One column of a row.
#[derive(Debug)]
pub(crate) enum Cell {
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
    /// A null, or a type that roomd never stores.
    Other,
}

/// One row of a result. Each method takes the next cell, from left to right, even if it fails.
#[derive(Debug)]
pub(crate) struct Row(std::vec::IntoIter<Cell>);

fn wrong_type(expected: &str) -> StoreError {
    StoreError::Unreadable(format!("a column does not hold {expected}"))
}

impl Row {
    pub(crate) fn new(cells: Vec<Cell>) -> Self {
        Self(cells.into_iter())
    }

    pub(crate) fn number(&mut self) -> Result<u64, StoreError> {
        match self.0.next() {
            Some(Cell::Number(number @ 0..)) => Ok(number as u64),
            _ => Err(wrong_type("a number")),
        }
    }

    pub(crate) fn flag(&mut self) -> Result<bool, StoreError> {
        Ok(self.number()? != 0)
    }

    pub(crate) fn text(&mut self) -> Result<String, StoreError> {
        match self.0.next() {
            Some(Cell::Text(text)) => Ok(text),
            _ => Err(wrong_type("text")),
        }
    }

    pub(crate) fn bytes(&mut self) -> Result<Vec<u8>, StoreError> {
        match self.0.next() {
            Some(Cell::Bytes(bytes)) => Ok(bytes),
            _ => Err(wrong_type("bytes")),
        }
    }

    pub(crate) fn id<T: std::str::FromStr>(&mut self) -> Result<T, StoreError> {
        self.text()?.parse().map_err(|_| wrong_type("an id"))
    }

    pub(crate) fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        serde_json::from_str(&self.text()?)
            .map_err(|error| StoreError::Unreadable(error.to_string()))
    }
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only string keys")
}

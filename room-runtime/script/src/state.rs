//! `room.state` as it is stored, and as the prelude hands over its changes.

use std::sync::Arc;

/// How a stored state is written, and how it comes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Plain JSON. It has no patches.
    Json,
    /// JSON with tags for what JSON lacks. Version 2 writes it.
    Tagged,
    /// The same, for a large state of version 1. It comes back as if it had been through plain JSON.
    TaggedAsJson,
}

impl Form {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Tagged => "tagged",
            Self::TaggedAsJson => "taggedAsJson",
        }
    }
}

/// A whole state, and the patches that have followed it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredState {
    pub form: Form,
    pub base: Arc<str>,
    /// Runs of patches, each of which is a line.
    pub patches: Vec<String>,
}

impl StoredState {
    /// A state without patches.
    pub fn whole(form: Form, text: &str) -> Self {
        Self { form, base: text.into(), patches: Vec::new() }
    }
}

impl Default for StoredState {
    /// The state of a new room.
    fn default() -> Self {
        Self::whole(Form::Json, "{}")
    }
}

/// What a room asks of its game's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    /// Whatever has changed since the last sync, in the cheapest form.
    Changes,
    /// All of it, even if nothing has changed.
    Whole,
    /// The same, in the oldest form that holds it. Later changes may then cost more.
    Final,
}

impl Demand {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Changes => "changes",
            Self::Whole => "whole",
            Self::Final => "final",
        }
    }
}

/// The answer to a [`Demand`].
#[derive(Debug)]
pub enum StateChange {
    Whole(StoredState),
    /// It follows the last whole state, and every patch since.
    Patch(String),
}

//! The QuickJS engine, which runs in the calling thread.

mod budget;
mod bytecode;
mod engine;
mod exception;
mod generator;
mod logic;
mod modules;
mod natives;
mod requests;

pub(crate) use generator::{Generator, declarations};
pub(crate) use logic::QuickJs;

//! The QuickJS engine, which runs in the calling thread.

mod budget;
mod bytecode;
mod engine;
mod exception;
mod modules;
mod natives;
mod values;

pub(crate) use engine::QuickJs;

//! Compiles each module once in a process. Compiling is half of what it takes to start a room.

#![expect(unsafe_code, reason = "QuickJS does not check the bytecode that it loads")]

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use rquickjs::module::WriteOptions;
use rquickjs::{Ctx, Exception, Module};

use crate::files::Files;
use crate::prelude;

pub(super) fn declare_prelude<'js>(ctx: &Ctx<'js>, name: &str) -> rquickjs::Result<Module<'js>> {
    /// The prelude has few modules, and their bytecode is needed for as long as the process runs.
    static BYTECODE: Mutex<BTreeMap<String, &OnceLock<Vec<u8>>>> = Mutex::new(BTreeMap::new());
    let source = prelude::source(name).expect("the prelude imports only modules that it has");
    let bytecode = {
        let mut all = BYTECODE.lock().expect("nothing panics under this lock");
        *all.entry(name.into()).or_insert_with(|| Box::leak(Box::default()))
    };
    declare(ctx, name, bytecode, || Ok(source.into()))
}

/// `files` must outlive the runtime, which may go on reading the bytecode.
pub(super) fn declare_file<'js>(
    ctx: &Ctx<'js>,
    files: &Files,
    path: &str,
) -> rquickjs::Result<Module<'js>> {
    let Some(bytecode) = files.bytecode(path) else {
        return Err(Exception::throw_message(ctx, "there is no such file in the game's folder"));
    };
    declare(ctx, path, bytecode, || files.module_source(path))
}

fn declare<'js>(
    ctx: &Ctx<'js>,
    name: &str,
    bytecode: &OnceLock<Vec<u8>>,
    source: impl FnOnce() -> Result<String, String>,
) -> rquickjs::Result<Module<'js>> {
    if let Some(bytecode) = bytecode.get() {
        // SAFETY: only this function fills the cell, with what this very build of QuickJS wrote.
        return unsafe { Module::load(ctx.clone(), bytecode) };
    }
    let source = source().map_err(|cause| Exception::throw_message(ctx, &cause))?;
    let module = Module::declare(ctx.clone(), name, source)?;
    let compiled = module.write(WriteOptions::default())?;
    bytecode.get_or_init(|| compiled);
    Ok(module)
}

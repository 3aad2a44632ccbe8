//! Lets QuickJS import a game's files.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Module};

use super::bytecode;
use crate::files::Files;

pub(super) struct GameModules(Files);

impl GameModules {
    pub(super) fn new(files: &Files) -> Self {
        Self(files.clone())
    }

    /// Searches `base` for the line that names a module, because the resolver is not told.
    fn line_of(&self, base: &str, name: &str) -> usize {
        let source = self.0.module_source(base).unwrap_or_default();
        let index = source.lines().position(|line| line.contains(name));
        index.unwrap_or(0) + 1
    }
}

impl Resolver for GameModules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        let cause = match self.0.resolve_import(base, name) {
            Ok(path) => return Ok(path),
            Err(cause) => cause,
        };
        let message = format!("cannot import \"{name}\": {cause}");
        let error = Exception::from_message(ctx.clone(), &message)?;
        error.set("stack", format!("    at {base}:{}:1", self.line_of(base, name)))?;
        Err(error.throw())
    }
}

impl Loader for GameModules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        bytecode::declare_file(ctx, &self.0, name)
    }
}

//! Lets QuickJS import a game's files, and the prelude's.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Module};

use super::bytecode;
use crate::files::{BadImport, Files};
use crate::prelude;

/// What tests import. A game cannot.
const TEST_API: &str = "roomd:test";

pub(super) struct GameModules(Files);

impl GameModules {
    pub(super) fn new(files: &Files) -> Self {
        Self(files.clone())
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
        if let Some(of_prelude) = prelude::resolve_import(base, name) {
            return Ok(of_prelude);
        }
        if self.0.is_test() && name.starts_with(TEST_API) {
            let module = if name == TEST_API { "roomd:test/api.js" } else { name };
            if prelude::source(module).is_some() {
                return Ok(module.into());
            }
        }
        let cause = match self.0.resolve_import(base, name) {
            Ok(path) => return Ok(path),
            Err(cause) => cause,
        };
        let BadImport { message, stack } = self.0.describe_bad_import(base, name, &cause);
        let error = Exception::from_message(ctx.clone(), &message)?;
        error.set("stack", stack)?;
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
        if prelude::source(name).is_some() {
            return bytecode::declare_prelude(ctx, name);
        }
        bytecode::declare_file(ctx, &self.0, name)
    }
}

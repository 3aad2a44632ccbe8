//! Imports: a game's own files, by relative path, and nothing else.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Module};

use crate::game::Files;

pub(super) struct GameModules(pub(super) Files);

fn join(base: &str, name: &str) -> Result<String, &'static str> {
    if !name.starts_with("./") && !name.starts_with("../") {
        return Err(
            "only the game's own files can be imported, by a path that starts with ./ or ../",
        );
    }
    let mut path: Vec<&str> = base.split('/').collect();
    path.pop();
    for part in name.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match part {
            ".." => _ = path.pop().ok_or("it is outside the game's folder")?,
            _ => path.push(part),
        }
    }
    Ok(path.join("/"))
}

impl GameModules {
    /// A module's text, whichever way an editor saved it.
    pub(super) fn source(&self, path: &str) -> Result<String, String> {
        let bytes = self.0.get(path).ok_or("there is no such file in the game's folder")?;
        let text = wire::text::decode(bytes)?;
        Ok(if path.ends_with(".json") { format!("export default {text}") } else { text })
    }

    /// The line of `base` that names a module, because the resolver is not told.
    fn line_of(&self, base: &str, name: &str) -> usize {
        self.source(base)
            .ok()
            .and_then(|text| text.lines().position(|line| line.contains(name)))
            .unwrap_or(0)
            + 1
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
        let readable = |path: String| self.source(&path).map(|_| path);
        join(base, name).map_err(str::to_owned).and_then(readable).or_else(|cause| {
            let error = Exception::from_message(
                ctx.clone(),
                &format!("cannot import \"{name}\": {cause}"),
            )?;
            error.set("stack", format!("    at {base}:{}:1", self.line_of(base, name)))?;
            Err(error.throw())
        })
    }
}

impl Loader for GameModules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        let source = self.source(name).map_err(|cause| Exception::throw_message(ctx, &cause))?;
        Module::declare(ctx.clone(), name, source)
    }
}

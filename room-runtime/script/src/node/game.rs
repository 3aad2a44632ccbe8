//! One room's game in the child.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};
use wire::json::well_formed;
use wire::limits::{JSON_DEPTH, WORLD_RADIUS};
use world::World;

use super::call::Call;
use super::child::Child;
use super::frames::{Body, FromChild, ToChild};
use super::mirror::Mirror;
use crate::engine::{Allowance, Arg, Engine, Function};
use crate::failure::{Failure, Thrown, UNSHOWABLE};
use crate::files::{ENTRY, Files, resolve_path};
use crate::source_map::with_inline_map;
use crate::{prelude, requests};

/// The modules that run in each context beside the prelude, by the names that they have there.
const OWN_MODULES: [(&str, &str); 4] = [
    ("roomd:node/natives.js", include_str!("natives.js")),
    ("roomd:node/objects.js", include_str!("objects.js")),
    ("roomd:node/entity.js", include_str!("entity.js")),
    ("roomd:node/mirror.js", include_str!("mirror.js")),
];

/// What the child answers to [`ToChild::Start`].
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Started {
    names: Vec<String>,
    heap_bytes: i64,
}

pub(super) struct NodeGame {
    child: Rc<Child>,
    /// The child knows the game by this.
    number: u32,
    files: Files,
    started: Started,
    mirror: Mirror,
    cursor: usize,
}

impl NodeGame {
    pub(super) fn start(
        child: Rc<Child>,
        files: &Files,
        kind: &str,
        world: &mut World,
    ) -> Result<Self, Failure> {
        files.module_source(ENTRY).map_err(Failure::new)?;
        let (program, programs) = child.program_numbers(files);
        let order = json!({
            "program": program,
            "programs": programs,
            "kind": kind,
            "stateBytes": child.limits().state_bytes,
            "rules": {
                "worldRadius": WORLD_RADIUS,
                "speedMax": world::SPEED_MAX,
                "depthMax": JSON_DEPTH,
                "engineComponents": world::engine_components().collect::<Vec<_>>(),
            },
            "inspectPort": child.options().inspect_port,
        });
        let mut game = Self {
            number: child.next_number(),
            child,
            files: files.clone(),
            started: Started::default(),
            mirror: Mirror::default(),
            cursor: 0,
        };
        let body = Body { text: order.to_string(), ..Body::default() };
        game.child.channel().queue(ToChild::Start, game.number, &body);
        let answer = game.converse(Allowance::Long, false, world)?.unwrap_or_default();
        game.started = serde_json::from_slice(&well_formed(answer.as_bytes()))
            .map_err(|error| Failure::new(format!("the game's exports cannot be read: {error}")))?;
        Ok(game)
    }

    /// Answers the child's frames until one ends the call that has been queued.
    fn converse(
        &mut self,
        allowance: Allowance,
        is_mirrored: bool,
        world: &mut World,
    ) -> Result<Option<String>, Failure> {
        let child = self.child.clone();
        let mut call = Call::new(&child, allowance);
        let result = loop {
            let frame = call.next_frame()?;
            self.cursor = frame.cursor;
            if is_mirrored {
                self.mirror.apply_writes(world, &frame.body);
            }
            let text = frame.body.text;
            let answer = match frame.kind {
                FromChild::Interrupted => {
                    self.mirror.handle_interrupted();
                    break Err(Failure::new("").overran(allowance.out_of_time(child.limits())));
                }
                _ if call.is_interrupted() => continue,
                FromChild::ReturnedNothing => break Ok(None),
                FromChild::Returned => break Ok(Some(text)),
                FromChild::Threw => break Err(self.read_thrown(&text)),
                FromChild::Request => requests::answer(world, &text),
                FromChild::Import => self.answer_import(&text),
                FromChild::Ready | FromChild::Step | FromChild::Writes => continue,
            };
            let (kind, text) = match answer {
                Ok(text) => (ToChild::Answer, text),
                Err(text) => (ToChild::Refusal, text),
            };
            let mut body = Body { text, ..Body::default() };
            if is_mirrored {
                self.mirror.write_update(world, &mut body);
            }
            child.channel().queue(kind, self.number, &body);
        };
        call.finish()?;
        result
    }

    fn read_thrown(&self, json: &str) -> Failure {
        match serde_json::from_slice::<Thrown>(&well_formed(json.as_bytes())) {
            Ok(thrown) => thrown.into_failure(&self.files),
            Err(_) => Failure::new(UNSHOWABLE),
        }
    }

    /// Gives the module's name and its source, or the error to throw, as JSON.
    fn answer_import(&self, json: &str) -> Result<String, String> {
        let (base, import): (String, String) =
            serde_json::from_slice(&well_formed(json.as_bytes())).unwrap_or_default();
        // Without a base, the child asks for a module by its name.
        let built_in = match base.strip_prefix(prelude::PREFIX) {
            Some(path) => {
                resolve_path(path, &import).map(|path| format!("{}{path}", prelude::PREFIX))
            }
            None => base.is_empty().then(|| import.clone()),
        };
        let own = |name: &str| {
            OWN_MODULES.iter().find(|(own, _)| *own == name).map(|(_, source)| *source)
        };
        if let Some(name) = built_in
            && let Some(source) = own(&name).or_else(|| prelude::source(&name))
        {
            return Ok(json!({"name": name, "source": source}).to_string());
        }

        let refuse = |cause: String| {
            json!(self.files.describe_bad_import(&base, &import, &cause)).to_string()
        };
        let name = self.files.resolve_import(&base, &import).map_err(refuse)?;
        let mut source = self.files.module_source(&name).map_err(refuse)?;
        if self.child.options().inspect_port.is_some()
            && let Some(map) = self.files.source_map_json(&name)
        {
            source = with_inline_map(&source, &map);
        }
        Ok(json!({"name": name, "source": source}).to_string())
    }
}

impl Engine for NodeGame {
    fn function_names(&self) -> Vec<String> {
        self.started.names.clone()
    }

    fn call(
        &mut self,
        function: Function<'_>,
        args: &[Arg<'_>],
        world: &mut Box<World>,
    ) -> Result<Option<String>, Failure> {
        self.cursor = 0;
        if self.is_lost() {
            return Err(Failure::of_engine("the Node process has ended".into()));
        }
        let mut body = Body::default();
        let is_mirrored = function.sees_world();
        if is_mirrored {
            self.mirror.write_update(world, &mut body);
        }
        let mut list = vec![match function {
            Function::Hook(hook) => Value::from(hook.to_string()),
            Function::Entry(entry) => entry.name().into(),
        }];
        for arg in args {
            list.push(match *arg {
                Arg::Number(number) => number.into(),
                Arg::Text(text) => text.into(),
                Arg::Missing => Value::Null,
                // They follow the update, and `true` says where they go.
                Arg::Numbers(numbers) => {
                    body.numbers.extend(numbers);
                    true.into()
                }
            });
        }
        body.text = Value::Array(list).to_string();
        self.child.channel().queue(ToChild::Call, self.number, &body);
        self.converse(function.allowance(), is_mirrored, world)
    }

    fn cursor(&self) -> usize {
        self.cursor
    }

    fn is_lost(&self) -> bool {
        self.child.is_lost()
    }

    fn loss_reason(&self) -> String {
        self.child.end_reason()
    }

    /// V8 has one heap for all rooms, so this is what loading the game added to it.
    fn heap_bytes(&self) -> i64 {
        self.started.heap_bytes
    }
}

impl Drop for NodeGame {
    fn drop(&mut self) {
        if !self.is_lost() {
            let mut channel = self.child.channel();
            channel.queue(ToChild::Drop, self.number, &Body::default());
            // The next call notices a child that has ended.
            let _ = channel.flush();
        }
    }
}

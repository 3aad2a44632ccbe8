//! A room's game in QuickJS. Each call passes the primitives that `HOOKS` in `prelude.js` expects.

use wire::{PlayerId, RoomId};
use world::{Note, World};

use super::engine::Arg::{self, Number, Text};
use super::engine::{Engine, Entry};
use crate::failure::Failure;
use crate::files::Files;
use crate::hook::{Hook, HookId, HookKind};
use crate::logic::{GameLogic, PlayerInfo, ScriptLimits};

pub(crate) struct QuickJs(Engine);

impl QuickJs {
    pub(crate) fn start(files: &Files, kind: &str, limits: ScriptLimits) -> Result<Self, Failure> {
        Engine::start(files, kind, limits).map(Self)
    }
}

impl GameLogic for QuickJs {
    fn open(&mut self, room: &RoomId, state: &str) -> Result<(), Failure> {
        self.0.call(Entry::Open, &[Text(room.as_str()), Text(state)])
    }

    fn exports(&self, hook: HookId<'_>) -> bool {
        self.0.exports(hook)
    }

    fn exports_any(&self, kind: HookKind) -> bool {
        self.0.exports_any(kind)
    }

    fn run(&mut self, hook: Hook<'_>, world: &mut Box<World>) -> Result<Option<String>, Failure> {
        let mut call = |args: &[Arg<'_>]| self.0.call_hook(hook.id(), args, world);
        match hook {
            Hook::Create { options, is_trusted } => {
                call(&[Text(options), Number(is_trusted.into())])
            }
            Hook::Load { from_version } => call(&[Text(from_version)]),
            Hook::Join { player }
            | Hook::Spectate { player }
            | Hook::Leave { player }
            | Hook::Erase { player }
            | Hook::Disconnect { player }
            | Hook::Reconnect { player } => call(&[Text(player.as_str())]),
            Hook::View { player, is_spectator } => {
                call(&[Text(player.as_str()), Number(is_spectator.into())])
            }
            Hook::Call { name, args, from } => {
                call(&[Text(name), args.into(), from.map(RoomId::as_str).into()])
            }
            Hook::Reply { reply } => call(&[Text(reply)]),
            Hook::Action { player, name, args } | Hook::Command { player, name, args } => {
                call(&[Text(player.as_str()), Text(name), args.into()])
            }
            Hook::Input { player, input } => {
                let [x, z] = rules::clamp_to_unit(input.movement);
                call(&[
                    Text(player.as_str()),
                    Number(input.seq as f64),
                    Number(x),
                    Number(z),
                    input.yaw.map_or(Arg::Missing, Number),
                    Number(input.jump.into()),
                    input.data.as_deref().map(|data| data.get()).into(),
                ])
            }
            Hook::Tick { dt } => call(&[Number(dt)]),
            Hook::Timer { name, data } => call(&[Text(name), Text(data)]),
            Hook::Rest { object } | Hook::BehaviourRest { object, .. } => {
                call(&[Text(&object.to_string())])
            }
            Hook::SoundEnd { sound, clip } => call(&[Number(sound as f64), Text(clip)]),
            Hook::BehaviourTick { object, dt, .. } => {
                call(&[Text(&object.to_string()), Number(dt)])
            }
            Hook::BehaviourSoundEnd { object, sound, clip, .. } => {
                call(&[Text(&object.to_string()), Number(sound as f64), Text(clip)])
            }
        }
    }

    fn set_player(&mut self, player: PlayerInfo<'_>) -> Result<(), Failure> {
        let character = player.character.map(|id| id.to_string());
        let args = [
            Text(player.id.as_str()),
            Text(player.claims),
            character.as_deref().into(),
            Number(player.is_connected.into()),
        ];
        self.0.call(Entry::Seat, &args)
    }

    fn remove_player(&mut self, player: &PlayerId) -> Result<(), Failure> {
        self.0.call(Entry::Unseat, &[Text(player.as_str())])
    }

    fn set_spectator(&mut self, player: &PlayerId, claims: Option<&str>) -> Result<(), Failure> {
        self.0.call(Entry::Spectator, &[Text(player.as_str()), claims.into()])
    }

    fn read_state(&mut self) -> Result<String, Failure> {
        self.0.call(Entry::ReadState, &[])
    }

    fn write_state(&mut self, json: &str) -> Result<(), Failure> {
        self.0.call(Entry::WriteState, &[Text(json)])
    }

    fn take_load_notes(&mut self) -> Vec<Note> {
        self.0.take_notes()
    }

    fn heap_bytes(&self) -> i64 {
        self.0.heap_bytes()
    }
}

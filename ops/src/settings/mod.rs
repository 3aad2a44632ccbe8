//! Settings: flags beat the environment, which beats the file. Every problem is reported at once.
//!
//! | Module | Its job |
//! |---|---|
//! | `sections` | Declares every setting, as a field of a struct |
//! | `values` | The fields' types, which carry each range and default |
//! | `keys` | Derives the list of `section.name` keys from those structs |
//! | `sources`, `loading` | Read the file, the environment and the flags, and check what they give |
//! | `export` | Writes settings out, for `roomd check --print` and for an instance |
//! | `wiring` | Turns settings into the configs of the other crates |

mod export;
mod keys;
mod loading;
mod sections;
mod sources;
mod values;
mod wiring;

pub(crate) use self::export::{to_env, to_json};
pub(crate) use self::loading::load;
pub(crate) use self::sections::Settings;
pub(crate) use self::sources::read_text;

//! Turns whatever a script has thrown into a [`Failure`].

use rquickjs::convert::Coerced;
use rquickjs::{Ctx, FromJs, Value};

use crate::failure::{Failure, Thrown, UNSHOWABLE};
use crate::files::Files;

const OUT_OF_MEMORY: &str = "out of memory: the room's scripts use more than script.memory_bytes";

pub(super) fn read_exception<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>, files: &Files) -> Failure {
    let property = |key: &str| read_text(thrown.as_object()?.get(key).ok()?).ok();
    let shown = Coerced::<rquickjs::String<'js>>::from_js(ctx, thrown.clone());
    let failure = Thrown {
        shown: shown.and_then(|shown| read_text(shown.0)).unwrap_or_else(|_| UNSHOWABLE.into()),
        message: property("message"),
        refusal_code: property("refusalCode"),
        stack: property("stack"),
    }
    .into_failure(files);

    if thrown.is_null() {
        // With a full heap QuickJS cannot make the error, and throws `null`.
        failure.overran(format!("{OUT_OF_MEMORY}, or one threw `null`"))
    } else if failure.message == "InternalError: out of memory" {
        failure.overran(OUT_OF_MEMORY.into())
    } else {
        failure
    }
}

/// QuickJS writes half a surrogate pair as three bytes that are not UTF-8. They become one U+FFFD.
fn read_text(text: rquickjs::String<'_>) -> rquickjs::Result<String> {
    const SURROGATE_START: u8 = 0xed;
    let mut read = String::new();
    for chunk in text.to_cstring()?.as_bytes().utf8_chunks() {
        read.push_str(chunk.valid());
        if chunk.invalid().starts_with(&[SURROGATE_START]) {
            read.push(char::REPLACEMENT_CHARACTER);
        }
    }
    Ok(read)
}

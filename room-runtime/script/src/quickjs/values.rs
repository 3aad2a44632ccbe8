//! Carries components and bytes between Rust and QuickJS, without JSON.

#![expect(unsafe_code, reason = "rquickjs lends a typed array's bytes only through an unsafe call")]

use rquickjs::object::Property;
use rquickjs::{Array, Ctx, IntoJs, Object, Result, TypedArray, Value};
use serde_json::Value as Json;

/// Makes what `JSON.parse` would.
pub(super) fn from_json<'js>(ctx: &Ctx<'js>, json: &Json) -> Result<Value<'js>> {
    match json {
        Json::Null => Ok(Value::new_null(ctx.clone())),
        Json::Bool(flag) => flag.into_js(ctx),
        Json::Number(number) => Ok(Value::new_number(ctx.clone(), number.as_f64().unwrap_or(0.0))),
        Json::String(text) => text.as_str().into_js(ctx),
        Json::Array(items) => {
            let array = Array::new(ctx.clone())?;
            for (index, item) in items.iter().enumerate() {
                array.set(index, from_json(ctx, item)?)?;
            }
            Ok(array.into_value())
        }
        Json::Object(fields) => {
            let object = Object::new(ctx.clone())?;
            for (key, field) in fields {
                // An assignment would run the setter of `__proto__`.
                let property = Property::from(from_json(ctx, field)?);
                object.prop(key.as_str(), property.writable().enumerable().configurable())?;
            }
            Ok(object.into_value())
        }
    }
}

/// A number, a boolean or a string, as JSON would have it.
pub(super) fn to_scalar(value: &Value<'_>) -> Option<Json> {
    if let Some(number) = value.as_number() {
        return world::json_number(number);
    }
    if let Some(flag) = value.as_bool() {
        return Some(flag.into());
    }
    value.as_string()?.to_string().ok().map(Json::String)
}

/// `read` must run no script. An array whose buffer is gone has no bytes.
pub(super) fn with_bytes<T>(array: &TypedArray<'_, u8>, read: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: only a script could resize or free the buffer, and none runs until `read` returns.
    read(unsafe { array.as_bytes() }.unwrap_or_default())
}

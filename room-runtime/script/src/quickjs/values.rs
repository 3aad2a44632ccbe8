//! Carries components and bytes between Rust and QuickJS, without JSON.

#![expect(
    unsafe_code,
    reason = "rquickjs has no safe way to lend bytes, or to make a whole array at once"
)]

use rquickjs::atom::PredefinedAtom;
use rquickjs::object::Property;
use rquickjs::{Array, Ctx, IntoJs, Object, Result, TypedArray, Value, qjs};
use serde_json::{Map, Value as Json};
use wire::json::json_number;
use wire::limits::JSON_DEPTH;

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

/// A typed array of whole numbers. QuickJS takes an item of a `Float64Array` for a float, and uses a float as
/// an index by way of its text. So they go into an `Int32Array`, if they fit.
pub(super) fn from_whole_numbers<'js>(ctx: &Ctx<'js>, numbers: &[f64]) -> Result<Value<'js>> {
    if numbers.iter().all(|number| f64::from(*number as i32) == *number) {
        let small: Vec<_> = numbers.iter().map(|number| *number as i32).collect();
        return Ok(TypedArray::<i32>::new_copy(ctx.clone(), small)?.into_value());
    }
    Ok(TypedArray::<f64>::new_copy(ctx.clone(), numbers)?.into_value())
}

/// An array that is filled item by item takes twice as long.
pub(super) fn from_vector<'js>(ctx: &Ctx<'js>, vector: [f64; 3]) -> Result<Value<'js>> {
    let items = vector.map(|part| Value::new_number(ctx.clone(), part).as_raw());
    // SAFETY: QuickJS reads three values, and numbers need no owner. What it returns is ours to free.
    let array = unsafe {
        Value::from_raw(ctx.clone(), qjs::JS_NewArrayFrom(ctx.as_raw().as_ptr(), 3, items.as_ptr()))
    };
    if array.is_exception() { Err(rquickjs::Error::Exception) } else { Ok(array) }
}

/// The items of a list of three numbers. This may run a script's getters.
pub(super) fn to_vector(value: &Value<'_>) -> Result<Option<[f64; 3]>> {
    let Some(list) = value.as_object() else { return Ok(None) };
    if list.get::<_, Value<'_>>(PredefinedAtom::Length)?.as_number() != Some(3.0) {
        return Ok(None);
    }
    let mut vector = [0.0; 3];
    for (part, index) in vector.iter_mut().zip(0_u32..) {
        let Some(number) = list.get::<_, Value<'_>>(index)?.as_number() else { return Ok(None) };
        *part = number;
    }
    Ok(Some(vector))
}

/// What `JSON.stringify` would make of plain data. Anything that it treats in a special way gives `None`.
///
/// This may run a script's getters.
pub(super) fn to_json(value: &Value<'_>) -> Result<Option<Json>> {
    read_plain(value, JSON_DEPTH, &mut { world::ENTITY_BYTES_MAX })
}

/// `budget` is in bytes. A script can name one long string many times, and each would be a copy here.
fn read_plain(value: &Value<'_>, levels: usize, budget: &mut usize) -> Result<Option<Json>> {
    let scalar = read_scalar(value);
    let bytes = 1 + scalar.as_ref().and_then(Json::as_str).map_or(0, str::len);
    let Some(left) = budget.checked_sub(bytes) else { return Ok(None) };
    *budget = left;
    let Some(object) = value.as_object() else { return Ok(scalar) };
    if levels == 0 || object.contains_key(PredefinedAtom::ToJSON)? {
        return Ok(None);
    }
    if let Some(array) = value.as_array() {
        let mut items = Vec::new();
        // A sparse array may claim any length, but its first hole ends this.
        for index in 0..object.get::<_, f64>(PredefinedAtom::Length)? as usize {
            let Some(item) = read_plain(&array.get(index)?, levels - 1, budget)? else {
                return Ok(None);
            };
            items.push(item);
        }
        return Ok(Some(items.into()));
    }
    if value.is_proxy()
        || object.get_prototype() != Object::new(value.ctx().clone())?.get_prototype()
    {
        return Ok(None);
    }
    let mut fields = Map::new();
    for field in object.props::<Value<'_>, Value<'_>>() {
        let (key, field) = field?;
        let (Some(Json::String(key)), Some(field)) =
            (read_plain(&key, 0, budget)?, read_plain(&field, levels - 1, budget)?)
        else {
            return Ok(None);
        };
        fields.insert(key, field);
    }
    Ok(Some(fields.into()))
}

fn read_scalar(value: &Value<'_>) -> Option<Json> {
    if let Some(number) = value.as_number() {
        return json_number(number);
    }
    if let Some(flag) = value.as_bool() {
        return Some(flag.into());
    }
    if value.is_null() {
        return Some(Json::Null);
    }
    value.as_string()?.to_string().ok().map(Json::String)
}

/// `read` must run no script. An array whose buffer is gone has no bytes.
pub(super) fn with_bytes<T>(array: &TypedArray<'_, u8>, read: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: only a script could resize or free the buffer, and none runs until `read` returns.
    read(unsafe { array.as_bytes() }.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use rquickjs::{Context, Runtime};

    use super::*;

    #[test]
    fn a_value_that_repeats_a_long_string_or_key_is_left_to_the_scripts_own_heap() {
        let runtime = Runtime::new().unwrap();
        Context::full(&runtime).unwrap().with(|ctx| {
            let is_copied = |source: &str| to_json(&ctx.eval(source).unwrap()).unwrap().is_some();
            assert!(is_copied("Array(10).fill('x'.repeat(1000))"));
            assert!(!is_copied("Array(20).fill('x'.repeat(1000))"));
            assert!(!is_copied("Array(20).fill({ ['x'.repeat(1000)]: 0 })"));
        });
    }
}

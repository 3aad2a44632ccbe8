//! The check that every number of a place goes through.

/// Names the first of a key's values that is out of range.
pub(crate) fn check_range(
    key: &str,
    values: impl IntoIterator<Item = f64>,
    low: f64,
    high: f64,
) -> Result<(), String> {
    match values.into_iter().find(|value| !(low..=high).contains(value)) {
        Some(value) => Err(format!("place.{key} is {value}, but must be from {low} to {high}")),
        None => Ok(()),
    }
}

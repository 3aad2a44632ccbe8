//! An entity's components as a room holds them: cheap to copy, to compare and to write a number into.
//!
//! Numbers lie in the map itself, because games write those in every tick. The names and all other
//! values are shared between copies, and between entities that are alike.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use smallvec::SmallVec;

use crate::json::json_number;

/// An entity with more numbers than this allocates for each copy.
const INLINE_NUMBERS: usize = 4;

/// Components that only the game and its page understand.
pub type Components = BTreeMap<String, Value>;

/// Who is sent a component. A game master is sent all but those for `nobody`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Visible {
    /// Everyone who is sent its entity.
    #[default]
    All,
    /// Its entity's owner, and the team in its entity's `sight`.
    Team,
    /// The player whose character it is on, or whose id is in its object's `owner`.
    Owner,
    /// No one.
    Nobody,
}

/// One component's value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Component<'a> {
    /// [`json_number`] takes it.
    Number(f64),
    Other(&'a Value),
}

impl Component<'_> {
    /// A copy, as JSON.
    pub fn to_json(self) -> Value {
        match self {
            Self::Number(number) => json_number(number).unwrap_or_default(),
            Self::Other(value) => value.clone(),
        }
    }
}

impl Serialize for Component<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) => json_number(*number).serialize(serializer),
            Self::Other(value) => value.serialize(serializer),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
struct Field {
    name: Arc<str>,
    /// `None` stands for the next of the map's numbers.
    value: Option<Arc<Value>>,
}

/// Components by name, in the order of their names.
#[derive(Debug, Clone, Default)]
pub struct ComponentMap {
    fields: Arc<[Field]>,
    numbers: SmallVec<[f64; INLINE_NUMBERS]>,
}

/// A number that would not come back as the same JSON, such as `1.0`, is kept like any other value.
fn as_number(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| json_number(*number).as_ref() == Some(value))
}

impl ComponentMap {
    /// Each name with its value.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&str, Component<'_>)> {
        let mut numbers = self.numbers.iter();
        self.fields.iter().map(move |field| {
            let component = match &field.value {
                Some(value) => Component::Other(value),
                None => Component::Number(*numbers.next().expect("each such field has a number")),
            };
            (&*field.name, component)
        })
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<Component<'_>> {
        self.iter().find(|(other, _)| *other == name).map(|(_, component)| component)
    }

    /// A component that is no number.
    pub fn get_other(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|field| *field.name == *name)?.value.as_deref()
    }

    #[inline]
    pub fn contains(&self, name: &str) -> bool {
        self.fields.iter().any(|field| *field.name == *name)
    }

    /// The place of a component that is a number. What is written there must suit [`json_number`].
    #[inline]
    pub fn number_mut(&mut self, name: &str) -> Option<&mut f64> {
        let mut numeric = self.fields.iter().filter(|field| field.value.is_none());
        let index = numeric.position(|field| *field.name == *name)?;
        Some(&mut self.numbers[index])
    }

    /// Sets a component, or removes it if the value is `null`.
    pub fn set(&mut self, name: &str, value: Value) {
        self.set_all([(name, value)]);
    }

    /// The same for several, in one pass. They must come in the order of their names, and each once.
    pub fn set_all<'a>(&mut self, changes: impl IntoIterator<Item = (&'a str, Value)>) {
        let mut fields = Vec::with_capacity(self.fields.len());
        let mut numbers = SmallVec::new();
        let mut old_numbers = self.numbers.iter().copied();
        let mut number_of = |old: &Field| old.value.is_none().then(|| old_numbers.next())?;
        let mut olds = self.fields.iter().peekable();
        let mut is_alike = true;
        for (name, value) in changes {
            while let Some(kept) = olds.next_if(|old| *old.name < *name) {
                numbers.extend(number_of(kept));
                fields.push(kept.clone());
            }
            let old = olds.next_if(|old| *old.name == *name);
            let old_number = old.and_then(&mut number_of);
            let number = as_number(&value);
            is_alike &= old_number.is_some() && number.is_some();
            if !value.is_null() {
                numbers.extend(number);
                fields.push(Field {
                    name: old.map_or_else(|| name.into(), |old| old.name.clone()),
                    value: number.is_none().then(|| Arc::new(value)),
                });
            }
        }
        numbers.extend(old_numbers);
        if !is_alike {
            self.fields = fields.into_iter().chain(olds.cloned()).collect();
        }
        self.numbers = numbers;
    }

    /// A copy with only the components whose names `keep` accepts.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        if self.fields.iter().all(|field| keep(&field.name)) {
            return self.clone();
        }
        let numeric = self.fields.iter().filter(|field| field.value.is_none());
        let numbers = numeric.zip(&self.numbers).filter(|(field, _)| keep(&field.name));
        Self {
            fields: self.fields.iter().filter(|field| keep(&field.name)).cloned().collect(),
            numbers: numbers.map(|(_, number)| *number).collect(),
        }
    }

    /// Whether the two are known to differ in nothing but the values of their numbers.
    #[inline]
    pub fn is_alike(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.fields, &other.fields)
    }

    /// Makes [`Self::is_alike`] true, if the two are. That saves memory, and many a look at the names.
    pub fn share_with(&mut self, other: &Self) {
        if self.fields == other.fields {
            self.fields = other.fields.clone();
        }
    }

    /// Visits the components that differ from `old`'s in the order of their names, with `null` for those that are gone.
    #[inline]
    pub(crate) fn for_each_change<'a>(
        &'a self,
        old: Option<&'a Self>,
        mut visit: impl FnMut(&'a str, Component<'a>),
    ) {
        const GONE: Component<'_> = Component::Other(&Value::Null);
        if old.is_some_and(|old| self.is_alike(old) && self.numbers == old.numbers) {
            return;
        }
        let mut olds = old.into_iter().flat_map(Self::iter).peekable();
        for (name, new) in self.iter() {
            let mut before = olds.next_if(|(other, _)| std::ptr::eq(*other, name));
            if before.is_none() {
                while let Some((gone, _)) = olds.next_if(|(other, _)| *other < name) {
                    visit(gone, GONE);
                }
                before = olds.next_if(|(other, _)| *other == name);
            }
            if !before.is_some_and(|(_, before)| is_same(before, new)) {
                visit(name, new);
            }
        }
        olds.for_each(|(gone, _)| visit(gone, GONE));
    }
}

/// A value that is shared needs no look at its insides.
#[inline]
fn is_same(a: Component<'_>, b: Component<'_>) -> bool {
    matches!((a, b), (Component::Other(a), Component::Other(b)) if std::ptr::eq(a, b)) || a == b
}

impl PartialEq for ComponentMap {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.numbers == other.numbers && (self.is_alike(other) || self.fields == other.fields)
    }
}

impl From<Components> for ComponentMap {
    fn from(components: Components) -> Self {
        let mut numbers = SmallVec::new();
        let to_field = |(name, value): (String, Value)| {
            let number = as_number(&value);
            numbers.extend(number);
            Field { name: name.into(), value: number.is_none().then(|| Arc::new(value)) }
        };
        let fields = components.into_iter().map(to_field).collect();
        Self { fields, numbers }
    }
}

impl From<&ComponentMap> for Components {
    fn from(map: &ComponentMap) -> Self {
        map.iter().map(|(name, component)| (name.into(), component.to_json())).collect()
    }
}

impl Serialize for ComponentMap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for ComponentMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Components::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_holds_and_writes_the_same_json_as_a_plain_map_after_any_writes() {
        let values =
            json!([null, 0, -7, 0.25, 1.0, -0.0, 1e300, u64::MAX, true, "a", [1], {"a": 1}]);
        let values = values.as_array().unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut map = ComponentMap::default();
        let mut plain = Components::new();
        for _ in 0..5000 {
            let count = rng.u8(1..4);
            let change = |_| (format!("c{}", rng.u8(..12)), rng.choice(values).unwrap().clone());
            let changes: Components = (0..count).map(change).collect();

            map.set_all(changes.iter().map(|(name, value)| (name.as_str(), value.clone())));
            plain.extend(changes);
            plain.retain(|_, value| !value.is_null());

            assert_eq!(map.get("c5").map(Component::to_json).as_ref(), plain.get("c5"));
            let json = serde_json::to_string(&map).unwrap();
            assert_eq!(json, serde_json::to_string(&plain).unwrap());
            assert_eq!(serde_json::from_str::<ComponentMap>(&json).unwrap(), map);
        }
    }

    #[test]
    fn writing_a_number_keeps_the_rest_shared_and_leaves_the_copy_alone() {
        let original: ComponentMap = serde_json::from_value(json!({"hp": 3, "tags": []})).unwrap();
        let mut hurt = original.clone();

        hurt.set("hp", json!(2));

        assert!(hurt.is_alike(&original));
        assert_eq!(original.get("hp"), Some(Component::Number(3.0)));
    }
}

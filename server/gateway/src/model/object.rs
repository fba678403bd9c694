//! One level of a JSON object. Its values stay the text that they were, so an edit changes nothing else.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

const MAX_FIELDS: usize = 1024;

pub type Json = Box<RawValue>;
pub type Parsed<T> = Result<T, serde_json::Error>;

pub fn raw(value: &impl Serialize) -> Json {
    // Only a map whose keys are not text can fail.
    to_raw_value(value).unwrap_or_default()
}

#[derive(Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Parsed<Self> {
        serde_json::from_str(json)
    }

    /// In order, with any repeats.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &'a RawValue)> {
        self.0.iter().map(|(key, value)| (&**key, *value))
    }

    /// None if absent or null. Of a repeated key the last counts, as in the clients.
    pub fn raw(&self, key: &str) -> Option<&'a RawValue> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        Some(*value).filter(|value| value.get() != "null")
    }

    pub fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    pub fn get<T: Deserialize<'a>>(&self, key: &str) -> Parsed<Option<T>> {
        self.raw(key).map(|value| serde_json::from_str(value.get())).transpose()
    }

    /// Empty if absent or null.
    pub fn or_empty<T: Deserialize<'a> + Default>(&self, key: &str) -> Parsed<T> {
        self.get(key).map(Option::unwrap_or_default)
    }

    /// Empty unless it is text.
    pub fn text(&self, key: &str) -> Cow<'a, str> {
        self.get::<Text>(key).ok().flatten().map(|text| text.0).unwrap_or_default()
    }

    pub fn edit(&self) -> Edit<'a> {
        Edit(self.0.iter().map(|(key, value)| (key.clone(), Cow::Borrowed(*value))).collect())
    }
}

#[derive(Default, Serialize)]
pub struct Edit<'a>(IndexMap<Cow<'a, str>, Cow<'a, RawValue>>);

impl<'a> Edit<'a> {
    pub fn set(mut self, key: &'a str, value: &impl Serialize) -> Self {
        self.0.insert(key.into(), Cow::Owned(raw(value)));
        self
    }

    pub fn remove(mut self, key: &str) -> Self {
        self.0.shift_remove(key);
        self
    }

    pub fn json(&self) -> Json {
        raw(self)
    }

    /// Sized first, since a growing copy of a large prompt takes three times its length.
    pub fn text(&self) -> String {
        let lengths = self.0.iter().map(|(key, value)| key.len() + value.get().len() + r#""":,"#.len());
        let mut text = Vec::with_capacity(lengths.sum::<usize>() + "{}".len());
        serde_json::to_writer(&mut text, self).ok().and(String::from_utf8(text).ok()).unwrap_or_default()
    }
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            if self.0.len() == MAX_FIELDS {
                return Err(de::Error::custom(format_args!("more than {MAX_FIELDS} fields")));
            }
            self.0.push((key, value));
        }
        Ok(self)
    }
}

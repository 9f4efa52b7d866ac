//! Headers as a JSON object: a string for each name, or a list of them where a name repeats.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use http::{HeaderMap, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Default, JsonSchema)]
pub struct Headers<'a>(#[schemars(with = "BTreeMap<String, Values>")] pub Cow<'a, HeaderMap>);

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Values<'a> {
    One(Cow<'a, str>),
    Many(Vec<Cow<'a, str>>),
}

impl Headers<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Headers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Sorted, so that two recordings differ only where the traffic did.
        let sorted: BTreeMap<&str, Values> = (self.0.keys())
            .map(|name| {
                let mut values: Vec<_> = self
                    .0
                    .get_all(name)
                    .iter()
                    .map(|value| String::from_utf8_lossy(value.as_bytes()))
                    .collect();
                (
                    name.as_str(),
                    if values.len() == 1 {
                        Values::One(values.remove(0))
                    } else {
                        Values::Many(values)
                    },
                )
            })
            .collect();
        sorted.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Headers<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Names).map(|headers| Self(Cow::Owned(headers)))
    }
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Names;

impl<'de> Visitor<'de> for Names {
    type Value = HeaderMap;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of headers")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<HeaderMap, A::Error> {
        // Left to itself it would start with room for six, in each of many thousands of messages.
        let mut headers = HeaderMap::with_capacity(1);
        while let Some(Text(name)) = map.next_key()? {
            let name = HeaderName::try_from(&*name).map_err(A::Error::custom)?;
            map.next_value_seed(Append { headers: &mut headers, name })?;
        }
        Ok(headers)
    }
}

struct Append<'a> {
    headers: &'a mut HeaderMap,
    name: HeaderName,
}

impl Append<'_> {
    fn push<E: Error>(&mut self, value: &str) -> Result<(), E> {
        let value = HeaderValue::from_bytes(value.as_bytes()).map_err(E::custom)?;
        self.headers.try_append(&self.name, value).map(drop).map_err(E::custom)
    }
}

impl<'de> serde::de::DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a header value or a list of them")
    }

    fn visit_str<E: Error>(mut self, value: &str) -> Result<(), E> {
        self.push(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut values: A) -> Result<(), A::Error> {
        while let Some(Text(value)) = values.next_element()? {
            self.push(&value)?;
        }
        Ok(())
    }
}

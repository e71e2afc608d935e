//! JSON objects, read strictly. Parsers differ on which of two equal keys they keep, so a
//! file with a repeated key would mean different things to different runners.

use std::collections::HashSet;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value as Json};

pub type Object = Map<String, Json>;

/// Reads a file that is one object with no fields but `known`. What is wrong joins `faults`.
pub fn object(bytes: &[u8], known: &[&str], faults: &mut Vec<String>) -> Option<Object> {
    let parsed = serde_json::from_slice(bytes).and_then(|json| {
        RepeatedKeys(faults)
            .deserialize(&mut serde_json::Deserializer::from_slice(bytes))
            .map(|()| json)
    });
    match parsed {
        Ok(Json::Object(object)) => {
            let unknown = object.keys().filter(|key| !known.contains(&key.as_str()));
            faults.extend(
                unknown.map(|key| {
                    format!("unknown field `{key}`; the fields are {}", known.join(", "))
                }),
            );
            return Some(object);
        }
        Ok(_) => faults.push("must be a JSON object".into()),
        Err(error) => faults.push(format!("not JSON: {error}")),
    }
    None
}

/// Walks a document and notes each key that an object repeats.
struct RepeatedKeys<'f>(&'f mut Vec<String>);

impl<'de> DeserializeSeed<'de> for RepeatedKeys<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident($($scalar:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $scalar)?) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for RepeatedKeys<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    pass_over!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        while elements.next_element_seed(RepeatedKeys(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = fields.next_key::<String>()? {
            self.0.extend(seen.replace(key).map(|key| format!("the key `{key}` is repeated")));
            fields.next_value_seed(RepeatedKeys(self.0))?;
        }
        Ok(())
    }
}

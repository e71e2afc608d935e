//! The canonical encoding: one spelling for each value, so that two engines' answers can be
//! compared as bytes. docs/formats.md defines it.

mod compare;
mod decode;
mod describe;
mod encode;
#[cfg(test)]
mod tests;

pub use classad::Value;
pub use compare::{Difference, Path, Step, Tolerance, differences};
pub use decode::{decode, decode_to_depth};
pub use describe::{describe, kind};
pub use encode::{encode, write_event, write_value};

/// An attribute of an ad value, by its exact name.
pub fn attribute<'v>(ad: &'v Value, name: &[u8]) -> Option<&'v Value> {
    let Value::Ad(attributes) = ad else { return None };
    attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value)
}

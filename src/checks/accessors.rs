//! Leaves out of two answers the accessors that an engine has not got.

use super::{Pair, Results};
use crate::model::canon::{self, Value};
use crate::model::{Accessor, Outcome};

pub fn keep_shared(pair: &Pair, results: &mut Results) {
    let is_shared = |accessor: &Accessor| {
        pair.engines.iter().all(|engine| engine.abilities().accessors.contains(accessor))
    };
    let lacking: Vec<_> = Accessor::all().into_iter().filter(|each| !is_shared(each)).collect();
    let is_lacking =
        |name: &[u8]| lacking.iter().any(|accessor| <&str>::from(accessor).as_bytes() == name);
    for answer in results.answers.iter_mut().filter(|_| !lacking.is_empty()) {
        let Some(Value::Ad(mut attributes)) = answer.outcome.value() else { continue };
        for (_, value) in &mut attributes {
            if let Value::Ad(accessors) = value {
                accessors.retain(|(name, _)| !is_lacking(name));
            }
        }
        answer.outcome = Outcome::Value(canon::encode(&Value::Ad(attributes)));
    }
}

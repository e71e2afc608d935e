//! Replaces an expression by a literal.

use super::{Candidates, is_expression};
use crate::engines::value_at;
use crate::model::Settings;
use crate::model::canon::Value;
use crate::syntax::{Kind, Node, parse_expression};

pub fn to_zero<'t>(tree: &'t Node, path: &'t [usize]) -> Candidates<'t> {
    Box::new(is_expression(tree, path).then(|| tree.replaced(path, Node::literal("0"))).into_iter())
}

/// Tries the value that our engine gives, and the simplest of its kind. Whether the engines
/// being compared agree with that is for the test to say.
pub fn to_value<'t>(tree: &'t Node, path: &'t [usize], settings: &Settings) -> Candidates<'t> {
    let value = (is_expression(tree, path) && tree.at(path).kind != Kind::Literal)
        .then(|| value_at(tree, path, settings));
    let texts =
        value.flatten().into_iter().flat_map(|value| [simplest(&value).into(), value.to_string()]);
    Box::new(texts.filter_map(move |text: String| {
        Some(tree.replaced(path, parse_expression(text.as_bytes()).ok()?))
    }))
}

/// Folds in one step all the operands of an attribute's outermost operator or call.
pub fn operands<'t>(tree: &'t Node, path: &'t [usize], settings: &Settings) -> Candidates<'t> {
    let node = tree.at(path);
    let is_outermost = matches!(path, [_ad, _attribute, _]);
    let values = (is_outermost && node.kind != Kind::Ad).then(|| {
        (0..node.children.len())
            .map(|index| value_at(tree, &[path, &[index]].concat(), settings))
            .collect::<Option<Vec<_>>>()
    });
    let Some(values) = values.flatten() else { return Box::new(None.into_iter()) };
    let spellings: [fn(&Value) -> String; 2] = [|value| simplest(value).into(), Value::to_string];
    Box::new(spellings.into_iter().filter_map(move |spell| {
        let literals = values.iter().map(|value| parse_expression(spell(value).as_bytes()).ok());
        Some(
            tree.replaced(
                path,
                Node { children: literals.collect::<Option<_>>()?, ..node.clone() },
            ),
        )
    }))
}

fn simplest(value: &Value) -> &'static str {
    match value {
        Value::Boolean(_) => "true",
        Value::Real(_) => ".5",
        Value::String(_) => "\"\"",
        Value::List(_) => "{}",
        Value::Ad(_) => "[]",
        Value::Undefined => "undefined",
        Value::Error => "error",
        Value::RelTime(_) => "relTime(1)",
        Value::AbsTime { .. } => "absTime(1)",
        _ => "1",
    }
}

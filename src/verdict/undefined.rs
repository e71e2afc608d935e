//! Recognises the programs whose answer rests on behaviour that C leaves undefined. Two builds of
//! one source may answer those differently, as the compiler and the processor choose.

use crate::engines::value_at;
use crate::model::Program;
use crate::model::canon::Value;
use crate::syntax::{Kind, Node, meaning};

/// These convert a real to an integer.
const CONVERSIONS: [&str; 4] = ["int", "floor", "ceiling", "round"];

/// `program` is reduced, so that whatever it holds is needed for the difference.
pub fn rests_on_undefined_behaviour(program: &Program) -> bool {
    let Some(tree) = meaning(program) else { return false };
    let is_undefined_at = |path: &Vec<usize>| {
        let value = |path: &[usize]| value_at(&tree, path, &program.settings);
        let node = tree.at(path);
        let operands = (0..node.children.len()).map(|index| value(&[path, &[index][..]].concat()));
        value(path).as_ref().is_some_and(cannot_be_negated)
            || operands.collect::<Option<Vec<_>>>().is_some_and(|all| overflows(node, &all))
    };
    tree.expressions().iter().any(is_undefined_at)
}

/// A time's offset is an `int`, whose sign is taken off wherever it is printed.
fn cannot_be_negated(value: &Value) -> bool {
    matches!(value, Value::AbsTime { offset: i32::MIN, .. })
}

fn overflows(node: &Node, operands: &[Value]) -> bool {
    match (&node.kind, &node.text[..], operands) {
        (Kind::Binary, symbol, &[Value::Integer(left), Value::Integer(right)]) => match symbol {
            b"+" => left.checked_add(right).is_none(),
            b"-" => left.checked_sub(right).is_none(),
            b"*" => left.checked_mul(right).is_none(),
            _ => false,
        },
        (Kind::Unary, b"-", &[Value::Integer(operand)]) => operand == i64::MIN,
        (Kind::Call, _, &[Value::Real(real)]) => {
            node.is_call_of(&CONVERSIONS) && !(i64::MIN as f64..i64::MAX as f64).contains(&real)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Settings;

    #[test]
    fn only_what_is_past_a_limit_is_undefined() {
        for (past, within) in [
            ("string(absTime(0,2147483648))", "string(absTime(0,2147483647))"),
            ("9223372036854775807+1", "9223372036854775806+1"),
            ("{4294967296*4294967296}", "{4294967296*4294967296.0}"),
            ("int(1e19)", "int(9e18)"),
            ("-(-9223372036854775807-1)", "-(-9223372036854775807)"),
        ] {
            let program = |text| Program::new(&Settings::default(), format!("[a={text}]"));
            assert!(rests_on_undefined_behaviour(&program(past)), "{past}");
            assert!(!rests_on_undefined_behaviour(&program(within)), "{within}");
        }
    }
}

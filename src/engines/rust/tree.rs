//! How our engine has parsed an ad, as docs/operations.md has it under `tree`.

use classad::{Ad, Event, ExprKind, ExprView, Limit, Settings, Value};

use crate::model::canon::{write_event, write_value};

/// What is still to be written. A chain may be too long to recurse through.
enum Pending<'e> {
    Name(&'e [u8]),
    Tree(ExprView<'e>),
}

fn start_ad<'e>(
    out: &mut Vec<u8>,
    mut attributes: Vec<(&'e [u8], ExprView<'e>)>,
) -> Vec<Pending<'e>> {
    attributes.sort_by_key(|(name, _)| *name);
    write_event(out, Event::Ad(attributes.len()));
    attributes
        .into_iter()
        .flat_map(|(name, tree)| [Pending::Name(name), Pending::Tree(tree)])
        .collect()
}

/// Writes the top of a tree, and gives its parts in order.
fn start<'e>(
    out: &mut Vec<u8>,
    tree: ExprView<'e>,
    settings: &Settings,
) -> Result<Vec<Pending<'e>>, Limit> {
    let label = match tree.kind() {
        ExprKind::Parentheses(inner) => return Ok(vec![Pending::Tree(inner)]),
        ExprKind::Ad(attributes) => return Ok(start_ad(out, attributes)),
        ExprKind::Name(name) => name.into(),
        ExprKind::RootName(name) | ExprKind::Selection(_, name) => [b".", name].concat(),
        ExprKind::Call(name, _) => [name, b"()"].concat(),
        ExprKind::Unary(operator, _) => operator.symbol().into(),
        ExprKind::Binary(operator, ..) => operator.symbol().into(),
        ExprKind::Elvis(..) | ExprKind::Conditional(..) => "?:".into(),
        ExprKind::Subscript(..) => "[]".into(),
        ExprKind::List(_) => "{}".into(),
        _ => {
            let literal: Value = Ad::new().evaluate_expr(&tree.into(), settings)?;
            write_value(out, &literal);
            return Ok(Vec::new());
        }
    };
    let operands = tree.children();
    write_event(out, Event::List(1 + operands.len()));
    write_event(out, Event::String(&label));
    Ok(operands.into_iter().map(Pending::Tree).collect())
}

pub fn write(out: &mut Vec<u8>, ad: &Ad, settings: &Settings) -> Result<(), Limit> {
    let mut pending = Vec::from_iter(start_ad(out, ad.iter().collect()).into_iter().rev());
    while let Some(next) = pending.pop() {
        match next {
            Pending::Name(name) => write_event(out, Event::Name(name)),
            Pending::Tree(tree) => pending.extend(start(out, tree, settings)?.into_iter().rev()),
        }
    }
    Ok(())
}

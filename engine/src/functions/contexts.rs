//! Functions that choose what is evaluated, or where.

use smallvec::SmallVec;

use super::Call;
use super::convert::to_text;
use super::pattern::Pattern;
use crate::eval::{
    Element, Eval, Evaluator, Found, Site, Stop, Val, catching_abort, ignoring_abort,
};
use crate::name::Key;
use crate::parse;
use crate::print::{Printer, Style};
use crate::table::Table;
use crate::tree::{Node, NodeId, Tree};

pub(super) fn if_then_else<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let test = evaluator.eval(call.site, call.arguments[0])?;
    evaluator.unset = false;
    match test.truth() {
        Some(truth) => evaluator.eval(call.site, call.arguments[if truth { 1 } else { 2 }]),
        None => Ok(super::undefined_first(&[test])),
    }
}

pub(super) fn eval<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let value = call.argument(evaluator, 0)?;
    let Some(text) = to_text(evaluator, value)? else { return Ok(Val::Error) };
    evaluator.spend(text.len() as u64)?;
    evaluator.using_a_reference(|evaluator| {
        let Ok((tree, root)) =
            parse::expression(text, parse::Ending::AsLibrary, evaluator.settings)
        else {
            return Ok(Val::Error);
        };
        // Parsing an `absTime` literal looks up its local time, which changes a later `%Z`.
        let last_time = tree.nodes.iter().rev().find_map(|node| match node {
            Node::AbsTime(instant) => Some(instant.seconds),
            _ => None,
        });
        evaluator.last_local = last_time.or(evaluator.last_local);
        let (tree, _) = evaluator.keep(Tree { is_code: true, ..tree }, Table::default())?;
        evaluator.eval(Site { tree, home: evaluator.current }, root)
    })
}

pub(super) fn unparse<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let (tree, argument) = (call.site.tree, call.arguments[0]);
    if !matches!(tree.node(argument), Node::Reference(..)) {
        return Ok(Val::Error);
    }
    // The argument's whole text is the name, so `MY.x` finds nothing.
    let (mut name, mut text) = (Vec::new(), Vec::new());
    Printer::new(&mut name, Style::Indented).expression(tree, argument);
    evaluator.scan(&name)?;
    if let Some(ad) = evaluator.current
        && let Some((ad, id)) = ad.lookup(Key::new(&name))
    {
        Printer::new(&mut text, Style::Indented).within(evaluator.matched).expression(ad.tree, id);
    }
    evaluator.string(&text)
}

/// What an argument that is a reference stands for.
enum Referent<'a> {
    Expression(Element<'a>),
    Nothing,
    NoReference,
}

fn referent<'a>(
    evaluator: &mut Evaluator<'a>,
    site: Site<'a>,
    id: NodeId,
) -> Result<Referent<'a>, Stop> {
    let Node::Reference(base, name, word) = *site.tree.node(id) else {
        return Ok(Referent::NoReference);
    };
    let known = |value| Referent::Expression(Element::Known(value));
    let key = site.tree.key(name);
    let found = match evaluator.start(site, base) {
        Ok(Ok(Some(start))) => {
            let found = evaluator.seek(start, base, key, word);
            // The ad in which the search ended stays current for the rest of the attribute.
            evaluator.current = Some(match found {
                Found::Attribute(scope, ..) => scope,
                Found::Missing => evaluator.dead_end(start, word),
                _ => start,
            });
            match found {
                Found::Attribute(_, owner, id) => {
                    Ok(Referent::Expression(Element::Written(owner.site(), id)))
                }
                Found::Missing => Ok(Referent::Nothing),
                found => evaluator.follow(found).map(known),
            }
        }
        Ok(Err(list @ Val::List(_))) => evaluator.select(list, key, word).map(known),
        Ok(_) => Ok(Referent::Nothing),
        Err(stop) => Err(stop),
    };
    if matches!(found, Err(Stop::Abort | Stop::AbortInBase)) {
        Ok(Referent::Nothing)
    } else {
        found
    }
}

pub(super) fn unresolved<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let expression = match referent(evaluator, call.site, call.arguments[0])? {
        Referent::Expression(expression) => expression,
        Referent::Nothing => return Ok(Val::Undefined),
        Referent::NoReference => return Ok(Val::Error),
    };
    let pattern = match (call.len() == 2).then(|| call.argument(evaluator, 1)).transpose()? {
        None => None,
        Some(Val::String(pattern)) => Some(pattern),
        Some(_) => return Err(Stop::Abort),
    };
    let current = evaluator.current;
    let names = match evaluator.external_references(expression, true).map_err(Stop::plain) {
        Err(Stop::Abort) => Vec::new(),
        names => names?.into_sorted(),
    };
    evaluator.current = current;
    let names = names.iter().map(|name| match name.split_at_checked("target.".len()) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case(b"target.") => rest,
        _ => name,
    });
    let Some(pattern) = pattern else {
        return evaluator.string(&bstr::join(",", names.skip_while(|name| name.is_empty())));
    };
    // Unlike the other functions with a pattern, `unresolved` ignores an empty match.
    let Some(pattern) = Pattern::new(evaluator, &[b"(*NOTEMPTY)", pattern].concat(), b"i")? else {
        return Ok(Val::Error);
    };
    pattern.matches_any(evaluator, names).map(Val::Boolean)
}

/// Evaluates the first argument in each ad of the second, and passes each value to `take`. If the
/// second is not a list, returns `Some` with the call's result.
fn in_each_context<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    mut take: impl FnMut(Val<'a>),
) -> Result<Option<Val<'a>>, Stop> {
    // A reference stands for the expression that it names in the caller's ad.
    let expression = match referent(evaluator, call.site, call.arguments[0])? {
        Referent::Expression(expression) => expression,
        _ => Element::Written(call.site, call.arguments[0]),
    };
    let list = match ignoring_abort(call.argument(evaluator, 1))? {
        Val::List(list) => list,
        other => return Ok(Some(super::undefined_first(&[other]))),
    };
    for element in list.elements() {
        let value = match catching_abort(evaluator.element(element))? {
            Val::Ad(ad) => evaluator.in_context(ad, expression)?,
            other => super::undefined_first(&[other]),
        };
        take(evaluator.as_element(value)?);
    }
    Ok(None)
}

pub(super) fn eval_in_each_context<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let mut values = SmallVec::<[Val<'a>; 8]>::new();
    match in_each_context(evaluator, call, |value| values.push(value))? {
        Some(no_list) => Ok(no_list),
        None => evaluator.computed_list(&values),
    }
}

pub(super) fn count_matches<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let mut count = 0;
    match in_each_context(evaluator, call, |value| count += i64::from(value.truth() == Some(true)))?
    {
        Some(Val::Error) => Ok(Val::Error),
        _ => Ok(Val::Integer(count)),
    }
}

//! HTCondor's two syntaxes for a job's arguments and environment.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::Call;
use crate::eval::{Eval, Evaluator, Stop, Val};
use crate::number::prefix_len;

/// A first byte that names the separator of a version 1 environment.
const SEPARATORS: &[u8] = b"!#$%&*+,-/:;<>?@^`|~\x1f";

/// A variable without a value is a `$$` macro, to be expanded later.
type Environment = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// Splits at blanks. In version 2, single quotes protect them. `None` for an open quote.
fn words(text: &[u8], quoting: bool) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<Vec<u8>>, false);
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if is_blank(byte) && !quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        if byte != b'\'' || !quoting || (quoted && bytes.next_if_eq(&b'\'').is_some()) {
            word.push(byte);
        } else {
            quoted = !quoted;
        }
    }
    words.extend(word);
    (!quoted).then_some(words)
}

/// Appends a version 2 word, quoting only the runs of bytes that need it.
fn append_word(out: &mut Vec<u8>, word: &[u8]) {
    if !out.is_empty() {
        out.push(b' ');
    }
    if word.is_empty() {
        out.extend_from_slice(b"''");
    }
    let awkward = |byte: u8| is_blank(byte) || byte == b'\'';
    for run in word.chunk_by(|&left, &right| awkward(left) == awkward(right)) {
        if awkward(run[0]) {
            out.push(b'\'');
            out.extend(run.replace("'", "''"));
            out.push(b'\'');
        } else {
            out.extend_from_slice(run);
        }
    }
}

/// Whether the optional second argument asks for version 2; `None` for no version.
fn quoting<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Result<Option<bool>, Stop> {
    let version = if call.len() == 2 { call.argument(evaluator, 1)? } else { Val::Integer(2) };
    Ok(match version {
        Val::Integer(version) if matches!(version as i32, 1 | 2) => Some(version as i32 == 2),
        _ => None,
    })
}

pub(super) fn args_to_list<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let Some(quoting) = quoting(evaluator, call)? else { return Ok(Val::Error) };
    let Val::String(text) = call.argument(evaluator, 0)? else { return Ok(Val::Error) };
    evaluator.room_for(text.len() * size_of::<Val<'_>>())?;
    let Some(words) = words(text, quoting) else { return Ok(Val::Error) };
    let values = words.iter().map(|word| evaluator.string(word)).collect::<Result<Vec<_>, _>>()?;
    evaluator.computed_list(&values)
}

pub(super) fn list_to_args<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let Some(quoting) = quoting(evaluator, call)? else { return Ok(Val::Error) };
    let Val::List(list) = call.argument(evaluator, 0)? else { return Ok(Val::Error) };
    let (mut out, mut representable) = (Vec::new(), true);
    for element in evaluator.as_own_list(list)?.elements() {
        let Val::String(word) = evaluator.element(element)? else { return Ok(Val::Error) };
        evaluator.room_for(out.len() + word.len())?;
        if quoting {
            append_word(&mut out, word);
        } else {
            representable &= !word.iter().copied().any(is_blank);
            if !out.is_empty() {
                out.push(b' ');
            }
            out.extend_from_slice(word);
        }
    }
    if representable { evaluator.string(&out) } else { Ok(Val::Error) }
}

fn set_variable(environment: &mut Environment, entry: &[u8]) -> Option<()> {
    match entry.split_once_str("=") {
        Some((name, value)) if !name.is_empty() => {
            environment.insert(name.into(), Some(value.into()))
        }
        None if entry.contains_str("$$") => environment.insert(entry.into(), None),
        _ => return None,
    };
    Some(())
}

fn version_2<'a>(evaluator: &mut Evaluator<'a>, environment: Environment) -> Eval<'a> {
    let mut out = Vec::new();
    for (mut entry, value) in environment {
        if let Some(value) = value {
            entry.push(b'=');
            entry.extend(value);
        }
        append_word(&mut out, &entry);
    }
    evaluator.string(&out)
}

pub(super) fn env_v1_to_v2<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let (separator, mut rest) = match call.argument(evaluator, 0)? {
        Val::String([first, rest @ ..]) if SEPARATORS.contains(first) => (*first, rest),
        Val::String(text) => (b';', text),
        other => return Ok(super::undefined_first(&[other])),
    };
    evaluator.spend(rest.len() as u64)?;
    let mut environment = Environment::new();
    while !rest.is_empty() {
        rest = &rest[prefix_len(rest, is_blank)..];
        let entry = &rest[..prefix_len(rest, |byte| byte != separator && byte != b'\n')];
        rest = rest.get(entry.len() + 1..).unwrap_or_default();
        if !entry.is_empty() && set_variable(&mut environment, entry).is_none() {
            return Ok(Val::Error);
        }
    }
    version_2(evaluator, environment)
}

pub(super) fn merge_environment<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let mut environment = Environment::new();
    for index in 0..call.len() {
        let text = match call.argument(evaluator, index)? {
            Val::Undefined => continue,
            Val::String(text) => text,
            _ => return Ok(Val::Error),
        };
        evaluator.spend(text.len() as u64)?;
        let merge = |entries: Vec<Vec<u8>>| {
            entries.iter().try_for_each(|e| set_variable(&mut environment, e))
        };
        if words(text, true).and_then(merge).is_none() {
            return Ok(Val::Error);
        }
    }
    version_2(evaluator, environment)
}

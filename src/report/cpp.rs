//! A C++ program that asks libclassad about a finding, for those who do not have this tool.

use anyhow::Result;
use bstr::ByteSlice;
use minijinja::context;

use super::page::templates;
use crate::checks::{Class, relation};
use crate::engines::LIBCLASSAD;
use crate::ledger::{Bug, Case};
use crate::model::script::{self, Step};
use crate::model::{Dialect, Op};
use crate::repetition::runs;

/// An expression of C++ with these bytes as its value.
fn string_literal(bytes: &[u8]) -> String {
    let (mut parts, mut done) = (Vec::new(), 0);
    for run in runs(bytes) {
        parts.push(plain_literal(&bytes[done..run.start]));
        parts.push(format!("repeated({}, {})", plain_literal(run.piece(bytes)), run.count));
        done = run.range().end;
    }
    parts.push(plain_literal(&bytes[done..]));
    parts.join(" + ")
}

fn plain_literal(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b'\n' => "\\n".into(),
        // `##[` would be a command in a CI job's log.
        b' '..=b'~' if byte != b'#' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    let quoted = format!("\"{}\"", bytes.iter().map(spell).collect::<String>());
    if bytes.contains(&0) { format!("std::string({quoted}, {})", bytes.len()) } else { quoted }
}

/// `None` unless the bug is libclassad's, or may be.
pub fn cpp_program(bug: &Bug, case: &Case) -> Result<Option<String>> {
    let is_suspect = |side: usize| {
        case.engines[side].name == LIBCLASSAD && bug.side().is_none_or(|own| own == side)
    };
    let Some(program) = case.program().ok().filter(|_| (0..2).any(is_suspect)) else {
        return Ok(None);
    };
    let (settings, (ad, partner)) = (&program.settings, program.ads());
    // Where a relation changes the text, the program is asked about both texts.
    let changed = relation::changed(&program).filter(|changed| changed.text != program.text);
    let step = |step: &Step<'_>| {
        context! {
            verb => <&str>::from(step.verb), ad => step.ad, other => step.other,
            name => string_literal(step.name), expression => string_literal(step.expression),
        }
    };
    let steps = script::steps(ad).filter(|_| settings.op == Op::Edit).unwrap_or_default();
    let values = context! {
        op => settings.op.to_string(),
        cache => settings.cache,
        is_long => !runs(&program.text).is_empty(),
        changed => changed.as_ref().map(|changed| string_literal(&changed.text)),
        steps => steps.iter().map(step).collect::<Vec<_>>(),
        ad_count => steps.iter().map(|step| step.ad.max(step.other) + 1).max().unwrap_or(1),
        form => settings.form.to_string(),
        printed => settings.op.printed_form().map(|form| form.to_string()),
        strict => settings.dialect == Dialect::Strict,
        zone => string_literal(settings.tz.as_bytes()),
        now => settings.now,
        reads_clock => program.text.to_ascii_lowercase().contains_str("time"),
        unstable => case.signature.class == Class::Unstable,
        leak => case.signature.class == Class::Leak,
        ad => string_literal(ad),
        partner => string_literal(partner),
    };
    Ok(Some(templates()?.render_named_str("bug.cc", include_str!("cpp.jinja"), values)?))
}

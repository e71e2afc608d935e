//! A C++ program that asks libclassad about a finding, for those who do not have this tool.

use anyhow::Result;
use bstr::ByteSlice;
use minijinja::context;

use super::page::templates;
use crate::checks::{Class, StackKind, relation};
use crate::engines::LIBCLASSAD;
use crate::ledger::{Bug, Case};
use crate::model::script::{self, Step, Verb};
use crate::model::{Dialect, Op};
use crate::repetition::runs;
use crate::text::printable;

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

/// The self-checks whose calls the templates make.
const WRITTEN_CHECKS: [&str; 6] = [
    "a copy differs from its original",
    "the cache changes what an expression equals",
    "the cache changes whether two attributes are equal",
    "the cache makes two different attributes equal",
    "two ways to change an ad differ",
    "only the second evaluator aborts",
];

/// Text for one line of a comment. A backslash at its end would take in the next line.
fn comment(text: &str) -> String {
    let line = printable(text);
    if line.trim_end().ends_with('\\') { line + "." } else { line }
}

/// `None` unless the bug is libclassad's, or may be, and the program would make the call that fails.
pub fn cpp_program(bug: &Bug, case: &Case) -> Result<Option<String>> {
    let is_suspect = |side: &usize| {
        case.engines[*side].name == LIBCLASSAD && bug.side().is_none_or(|own| own == *side)
    };
    let stack = case.cause.as_ref().and_then(|cause| cause.stack.as_ref());
    let check =
        stack.filter(|stack| stack.kind == StackKind::SelfCheck).map(|own| &*own.functions[0]);
    let (Ok(program), Some(side), true) = (
        case.program(),
        (0..2).rfind(is_suspect),
        check.is_none_or(|name| WRITTEN_CHECKS.contains(&name)),
    ) else {
        return Ok(None);
    };
    let seen = format!("Seen in libclassad {}.", case.engines[side].version);
    let notes = [seen].into_iter().chain(case.evidence.clone());
    // The shim makes each change of a script in a second way too. A leak's stack does not say which
    // way has lost the block.
    let has_twins = check.is_some()
        || case.signature.class == Class::Leak
        || case.evidence.iter().any(|frame| frame.contains("Deep"));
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
        title => comment(&bug.title_of(case)),
        notes => notes.map(|line| comment(&line)).collect::<Vec<_>>(),
        check => check.map(|name| string_literal(name.as_bytes())),
        has_twins => has_twins && steps.iter().any(|step| matches!(step.verb, Verb::Insert | Verb::Delete)),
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
    let mut templates = templates()?;
    templates.add_template("cpp_ad.jinja", include_str!("cpp_ad.jinja"))?;
    templates.add_template("cpp_edit.jinja", include_str!("cpp_edit.jinja"))?;
    Ok(Some(templates.render_named_str("bug.cc", include_str!("cpp.jinja"), values)?))
}

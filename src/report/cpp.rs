//! A C++ program that asks libclassad about a finding, for those who do not have this tool.

use anyhow::Result;
use bstr::ByteSlice;
use minijinja::context;

use super::page::templates;
use crate::compare::Class;
use crate::engines::LIBCLASSAD;
use crate::ledger::{Bug, Case};
use crate::model::Dialect;

fn string_literal(bytes: &[u8]) -> String {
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
    let values = context! {
        op => settings.op.to_string(),
        form => settings.form.to_string(),
        printed => settings.op.printed_form().map(|form| form.to_string()),
        strict => settings.dialect == Dialect::Strict,
        zone => string_literal(settings.tz.as_bytes()),
        now => settings.now,
        reads_clock => program.text.to_ascii_lowercase().contains_str("time"),
        unstable => case.signature.class == Class::Unstable,
        ad => string_literal(ad),
        partner => string_literal(partner),
    };
    Ok(Some(templates()?.render_named_str("bug.cc", include_str!("cpp.jinja"), values)?))
}

//! Finds where each ad of a file starts and ends, without parsing it.

use super::check::{Checker, pasted};
use super::source::Source;
use super::warning::Problem;
use crate::number::is_space;
use crate::parse::{self, Form};
use crate::settings::Settings;

/// Whether a line stands between ads: a history banner, a heading such as `-- Schedd: …`, or
/// dashes alone, as in a cron job's output.
fn is_banner(source: &mut Source<'_>, at: usize) -> bool {
    match source.byte(at) {
        Some(b'*') => source.has(at, b"***"),
        Some(b'-') => {
            let after_dashes = (at..)
                .map(|at| source.byte(at))
                .find(|byte| !byte.is_some_and(|byte| b"- \t\r".contains(&byte)));
            matches!(after_dashes.flatten(), None | Some(b'\n')) || source.has(at, b"-- ")
        }
        _ => false,
    }
}

/// What the line at `at` is, if it is one that only a checked reader skips.
fn pasted_line(source: &mut Source<'_>, at: usize) -> Option<Problem> {
    source.byte(at + pasted::LOOKAHEAD);
    pasted::recognise(source.ahead().get(at..)?)
}

/// The length of the space, comment or banner at `at`, if there is one.
fn filler(source: &mut Source<'_>, at: usize) -> Option<usize> {
    let end = match source.byte(at)? {
        byte if is_space(byte) => at + 1,
        b'#' => source.after(at, b"\n"),
        b'/' if source.has(at, b"//") => source.after(at, b"\n"),
        // A comment that is never closed is left for the parser to report.
        b'/' if source.has(at, b"/*") => {
            let end = source.after(at + 2, b"*/");
            (end >= at + 4 && source.has(end - 2, b"*/")).then_some(end)?
        }
        // Files that were joined keep their byte-order marks.
        0xEF if source.has(at, b"\xEF\xBB\xBF") => at + 3,
        _ if is_banner(source, at) => source.after(at, b"\n"),
        _ => return None,
    };
    Some(end - at)
}

fn after_filler(source: &mut Source<'_>, mut at: usize) -> usize {
    while let Some(length) = filler(source, at) {
        at += length;
    }
    at
}

/// As `filler` at the start, but a checked reader also skips a pasted line, and warns of it.
fn skippable(source: &mut Source<'_>, checker: &mut Option<Checker>) -> Option<usize> {
    filler(source, 0).or_else(|| {
        checker.as_mut()?.warnings.add(pasted_line(source, 0)?, source.line);
        Some(source.after(0, b"\n"))
    })
}

/// Tells the form from how the file starts.
pub(super) fn detect(source: &mut Source<'_>, checker: &mut Option<Checker>) -> Form {
    while let Some(length) = skippable(source, checker) {
        source.consume(length);
    }
    let second = after_filler(source, 1);
    match (source.byte(0), source.byte(second)) {
        (Some(b'<'), _) => Form::Xml,
        // `condor_q -long:new` wraps its ads in a list, and `-json` in an array.
        (Some(b'{'), Some(b'[')) => Form::New,
        (Some(b'{'), _) | (Some(b'['), Some(b'{')) => Form::Json,
        // A lone `[]` is what `condor_q -json` prints for an empty queue.
        (Some(b'['), Some(b']'))
            if {
                let end = after_filler(source, second + 1);
                source.byte(end).is_none()
                    || (checker.is_some() && pasted_line(source, end).is_some())
            } =>
        {
            Form::Json
        }
        (Some(b'['), _) => Form::New,
        _ => Form::Long,
    }
}

/// Consumes what stands before the next ad. `wrapped` says whether a list of ads is open.
pub(super) fn skip_to_ad(
    source: &mut Source<'_>,
    form: Form,
    wrapped: &mut bool,
    checker: &mut Option<Checker>,
) {
    loop {
        while let Some(length) = skippable(source, checker) {
            source.consume(length);
        }
        let length = match (form, source.byte(0)) {
            (Form::New | Form::Json, Some(b',' | b';')) => 1,
            (Form::New, Some(byte @ (b'{' | b'}'))) | (Form::Json, Some(byte @ (b'[' | b']'))) => {
                *wrapped = matches!(byte, b'{' | b'[');
                1
            }
            (Form::Xml, Some(b'<')) if source.has(0, b"<!--") => source.after(0, b"-->"),
            (Form::Xml, Some(b'<')) if source.has(0, b"<?") || source.has(0, b"<!") => {
                source.after(0, b">")
            }
            (Form::Xml, Some(b'<'))
                if source.has(0, b"<classads") || source.has(0, b"</classads") =>
            {
                let end = source.after(0, b">");
                *wrapped = !source.has(0, b"</") && !source.has(end - 2, b"/>");
                end
            }
            _ => return,
        };
        source.consume(length);
    }
}

/// The length of the ad that starts here.
pub(super) fn ad_length(
    source: &mut Source<'_>,
    form: Form,
    settings: &Settings,
    checked: bool,
) -> usize {
    if form == Form::Long {
        long_length(source, checked)
    } else {
        bracketed_length(source, form, settings)
    }
}

fn long_length(source: &mut Source<'_>, checked: bool) -> usize {
    let mut end = 0;
    loop {
        end = source.after(end, b"\n");
        let mut first = end;
        while source.byte(first).is_some_and(|byte| byte != b'\n' && is_space(byte)) {
            first += 1;
        }
        if matches!(source.byte(first), None | Some(b'\n'))
            || is_banner(source, first)
            || (checked && pasted_line(source, first).is_some())
        {
            return end;
        }
    }
}

/// One stretch of an ad: where it ends, and how it changes the depth of ads.
fn stretch(source: &mut Source<'_>, form: Form, at: usize, byte: u8) -> (usize, i32) {
    match (form, byte) {
        (Form::New, b'[') | (Form::Json, b'{') => (at + 1, 1),
        (Form::New, b']') | (Form::Json, b'}') => (at + 1, -1),
        (Form::New, b'"' | b'\'') | (Form::Json, b'"') => {
            let mut end = at + 1;
            while let Some(next) = source.byte(end) {
                end += 1 + usize::from(next == b'\\');
                if next == byte {
                    break;
                }
            }
            (end.min(source.ahead().len()), 0)
        }
        (Form::New | Form::Json, b'/') => (at + filler(source, at).unwrap_or(1), 0),
        (Form::Xml, b'<') if source.has(at, b"<!--") => (source.after(at, b"-->"), 0),
        (Form::Xml, b'<') if source.has(at, b"<![CDATA[") => (source.after(at, b"]]>"), 0),
        (Form::Xml, b'<') => {
            let closing = source.has(at, b"</");
            let name = at + 1 + usize::from(closing);
            let is_ad = source.has(name, b"c")
                && !source.byte(name + 1).is_some_and(|b| b.is_ascii_alphanumeric());
            if !is_ad {
                return (name, 0);
            }
            let end = source.after(name, b">");
            (end, if closing { -1 } else { i32::from(!source.has(end - 2, b"/>")) })
        }
        _ => (at + 1, 0),
    }
}

/// An ad ends where its brackets balance. A damaged one may never balance, or do so in a
/// later ad; it is cut at a line that starts as it did, so that the other ads survive.
fn bracketed_length(source: &mut Source<'_>, form: Form, settings: &Settings) -> usize {
    let opening: &[u8] = match form {
        Form::Xml => b"<c",
        Form::Json => b"{",
        _ => b"[",
    };
    if !source.has(0, opening) {
        return stray_length(source, opening);
    }
    let indent = source.column as usize - 1;
    let (mut at, mut depth, mut searched, mut cuts) = (0, 0, 0, Vec::new());
    while let Some(byte) = source.byte(at) {
        let change;
        (at, change) = stretch(source, form, at, byte);
        depth += change;
        if depth <= 0 {
            break;
        }
        // Parsing only when the length has doubled keeps this linear.
        if change > 0 && at > 2 * searched {
            find_cuts(&source.ahead()[..at], searched, indent, opening, &mut cuts);
            searched = at;
            if let Some(cut) = cut_at_fault(&source.ahead()[..at], &cuts, form, settings, false) {
                return cut;
            }
        }
    }
    let text = &source.ahead()[..at];
    find_cuts(text, searched, indent, opening, &mut cuts);
    cut_at_fault(text, &cuts, form, settings, true).unwrap_or(at)
}

/// Adds the places after `from` where `opening` starts a line, indented no more than `indent`.
fn find_cuts(text: &[u8], from: usize, indent: usize, opening: &[u8], cuts: &mut Vec<usize>) {
    for at in memchr::memmem::find_iter(&text[from..], opening).map(|at| from + at) {
        let mut before = text[..at].iter().rev().take(indent + 1);
        if before.find(|byte| !matches!(byte, b' ' | b'\t')) == Some(&b'\n') {
            cuts.push(at);
        }
    }
}

fn cut_at_fault(
    text: &[u8],
    cuts: &[usize],
    form: Form,
    settings: &Settings,
    whole: bool,
) -> Option<usize> {
    let first = *cuts.first()?;
    let fault = parse::ad(text, form, settings).err()?.at as usize;
    let last_before = cuts.iter().rfind(|&&cut| cut <= fault && fault < text.len());
    (whole || fault < text.len()).then(|| last_before.copied().unwrap_or(first))
}

/// Text that is no ad runs up to the next line that starts one.
fn stray_length(source: &mut Source<'_>, opening: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at = source.after(at, b"\n");
        while source.byte(at).is_some_and(is_space) {
            at += 1;
        }
        if source.byte(at).is_none() || source.has(at, opening) {
            return at;
        }
    }
}

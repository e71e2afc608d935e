//! A run as JUnit XML. A mismatch is a `failure` and an entry that could not be asked an `error`. A
//! provisional entry or an expected failure is `skipped`, so that it fails no CI job,
//! unless no entry at all could be asked.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::score::{Conclusion, Report, Row};
use crate::text::printable;

/// XML has no spelling for control characters, U+FFFE or U+FFFF.
fn xml(text: &str) -> String {
    printable(text).replace('\u{FFFE}', "\\u{fffe}").replace('\u{FFFF}', "\\u{ffff}")
}

fn element(report: &Report<'_>, row: &Row<'_>) -> Option<&'static str> {
    match row.conclusion() {
        _ if !report.has_compared() => Some("error"),
        Conclusion::Fail => Some("failure"),
        Conclusion::Incomplete => Some("error"),
        Conclusion::Pass => (row.listed || !row.about.is_normative()).then_some("skipped"),
    }
}

type Xml = Writer<Vec<u8>>;

fn write_case(out: &mut Xml, report: &Report<'_>, suite: &str, row: &Row<'_>) -> io::Result<()> {
    let names = [("classname", suite), ("name", &xml(row.name))];
    let case = out.create_element("testcase").with_attributes(names);
    let Some(element) = element(report, row) else { return case.write_empty().map(drop) };
    let message = ("message", row.headline().unwrap_or("provisional, agrees"));
    let details = row.details().iter().map(|line| xml(line)).collect::<Vec<_>>().join("\n");
    let write_cause = |out: &mut Xml| {
        let cause = out.create_element(element).with_attribute(message);
        cause.write_text_content(BytesText::new(&details)).map(drop)
    };
    case.write_inner_content(write_cause).map(drop)
}

fn write_properties(out: &mut Xml, report: &Report<'_>) -> io::Result<()> {
    [
        ("engine", report.engine.label()),
        ("digest", report.summary.digest.clone()),
        ("digest_checked", report.summary.digest_checked.to_string()),
    ]
    .into_iter()
    .try_for_each(|(name, value)| {
        let attributes = [("name", name), ("value", &xml(&value))];
        out.create_element("property").with_attributes(attributes).write_empty().map(drop)
    })
}

fn write_suite(out: &mut Xml, report: &Report<'_>, name: &str, normative: bool) -> io::Result<()> {
    let rows: Vec<_> =
        report.entries.iter().filter(|row| row.about.is_normative() == normative).collect();
    let count = |kind| rows.iter().filter(|row| element(report, row) == Some(kind)).count();
    let counts = [rows.len(), count("failure"), count("error"), count("skipped")];
    let counts = counts.map(|count| count.to_string());
    let counts = ["tests", "failures", "errors", "skipped"]
        .into_iter()
        .zip(counts.iter().map(|count| &**count));
    let suite = out.create_element("testsuite").with_attribute(("name", name));
    let write_all = |out: &mut Xml| {
        out.create_element("properties")
            .write_inner_content(|out| write_properties(out, report))?;
        rows.iter().try_for_each(|row| write_case(out, report, name, row))
    };
    suite.with_attributes(counts).write_inner_content(write_all).map(drop)
}

pub fn junit(report: &Report<'_>) -> io::Result<Vec<u8>> {
    let mut out = Writer::new_with_indent(Vec::new(), ' ', 2);
    out.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all = out.create_element("testsuites").with_attribute(("name", "classad-conformance"));
    all.write_inner_content(|out| {
        write_suite(out, report, "normative", true)?;
        write_suite(out, report, "provisional", false)
    })?;
    Ok([out.into_inner(), b"\n".into()].concat())
}

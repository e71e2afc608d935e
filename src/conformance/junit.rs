//! A run as JUnit XML. A mismatch is a `failure` and an entry that could not be asked an `error`. A
//! provisional entry or an expected failure is `skipped`, so that it fails no CI job,
//! unless no entry at all could be asked.

use quick_xml::escape::escape;

use super::score::{Conclusion, Report, Row};
use crate::text::printable;

/// XML has no spelling for control characters, U+FFFE or U+FFFF.
fn xml(text: &str) -> String {
    escape(printable(text).replace('\u{FFFE}', "\\u{fffe}").replace('\u{FFFF}', "\\u{ffff}"))
        .into_owned()
}

fn element(report: &Report<'_>, row: &Row<'_>) -> Option<&'static str> {
    match row.conclusion() {
        _ if !report.has_compared() => Some("error"),
        Conclusion::Fail => Some("failure"),
        Conclusion::Incomplete => Some("error"),
        Conclusion::Pass => (row.listed || !row.about.is_normative()).then_some("skipped"),
    }
}

fn test_case(report: &Report<'_>, suite: &str, row: &Row<'_>) -> String {
    let start = format!("    <testcase classname=\"{suite}\" name=\"{}\"", xml(row.name));
    let Some(element) = element(report, row) else { return format!("{start}/>\n") };
    let message = row.headline().unwrap_or("provisional, agrees");
    let details = row.details().iter().map(|line| xml(line)).collect::<Vec<_>>().join("\n");
    format!(
        "{start}>\n      <{element} message=\"{message}\">{details}</{element}>\n    </testcase>\n"
    )
}

fn test_suite(report: &Report<'_>, name: &str, normative: bool) -> String {
    let rows: Vec<_> =
        report.entries.iter().filter(|row| row.about.is_normative() == normative).collect();
    let count = |kind| rows.iter().filter(|row| element(report, row) == Some(kind)).count();
    let (tests, [failures, errors, skipped]) =
        (rows.len(), ["failure", "error", "skipped"].map(count));
    let mut suite = format!(
        "  <testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\">\n"
    );
    let properties = [
        ("engine", report.engine.label()),
        ("digest", report.summary.digest.clone()),
        ("digest_checked", report.summary.digest_checked.to_string()),
    ];
    suite += "    <properties>\n";
    suite.extend(properties.map(|(name, value)| {
        format!("      <property name=\"{name}\" value=\"{}\"/>\n", xml(&value))
    }));
    suite += "    </properties>\n";
    suite.extend(rows.iter().map(|row| test_case(report, name, row)));
    suite + "  </testsuite>\n"
}

pub fn junit(report: &Report<'_>) -> String {
    let suites = test_suite(report, "normative", true) + &test_suite(report, "provisional", false);
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"classad-conformance\">\n{suites}</testsuites>\n"
    )
}

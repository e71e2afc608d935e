//! A review in SARIF 2.1.0, from which code-scanning tools mark the lines of a pull request.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::review::{answers, headline, left_out};
use crate::campaign::coverage::within;
use crate::campaign::review::{Item, Review};
use crate::text::pasteable;
use crate::verdict::Effect;

const ESCAPED_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn rule(effect: Effect) -> Value {
    let text = match effect {
        Effect::Regression => "The base was right, or the head newly fails",
        Effect::Fix => "The head is right, and the base was not",
        Effect::Change => "The answer changes, and neither is the reference's",
    };
    json!({"id": effect, "shortDescription": {"text": text}})
}

/// In a message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    let escape = |text: String, (plain, escaped): &(&str, &str)| text.replace(plain, escaped);
    json!({"text": escapes.iter().fold(text.into(), escape)})
}

/// A file is named from the current folder where it lies below that, as in a checkout.
fn location(review: &Review, item: &Item) -> Option<Value> {
    let (file, line) = item.bug.place()?.rsplit_once(':')?;
    let line = line.parse::<u32>().ok().filter(|line| *line > 0)?;
    let compiled = review.sources.get(file).map_or(Path::new(file), PathBuf::as_path);
    let path = within(Path::new(""), compiled).unwrap_or_else(|| file.into());
    let uri = percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_A_PATH).to_string();
    Some(
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}),
    )
}

pub fn review_sarif(review: &Review) -> Value {
    let result = |item: &Item| {
        let rows = answers(item).map(|(name, answer)| format!("{name}: {answer}"));
        let program = pasteable(&item.case().reproducer);
        json!({
            "ruleId": item.ruling.effect,
            "level": if item.ruling.fails { "error" } else { "note" },
            "message": message(&format!("{}\n{program}\n{}", item.bug.title(), rows.join("\n"))),
            "locations": Vec::from_iter(location(review, item)),
        })
    };
    let rules = [Effect::Regression, Effect::Fix, Effect::Change].map(rule);
    let outcome = review.shortfall.clone().unwrap_or_else(|| headline(review));
    let left_out = left_out(review).map(|programs| format!("Left out: {programs}."));
    let note = |text: String| json!({"level": "note", "message": message(&text)});
    let notes: Vec<_> = [outcome].into_iter().chain(left_out).map(note).collect();
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "classad-diff", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{
                "executionSuccessful": review.shortfall.is_none(),
                "toolExecutionNotifications": notes,
            }],
            "results": review.items.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

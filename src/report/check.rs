//! What `check` found, grouped by cause.

use std::io::{self, Write};

use super::finding::write_rows;
use crate::campaign::check::{Change, Checked, Effect};
use crate::text::{clipped, counted};

const NAMED_ATTRIBUTES: usize = 8;

fn example(change: &Change) -> String {
    let name = change.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let against =
        change.against.as_ref().map(|other| format!(" against {other}")).unwrap_or_default();
    let what = match (change.effect, change.path.0.is_empty()) {
        (Effect::Tree, _) => format!("{} is parsed differently", change.path),
        (_, true) => format!("{} -> {}", change.left, change.right),
        _ => format!(
            "{}: {} -> {}",
            change.path,
            clipped(change.left.clone(), 100),
            clipped(change.right.clone(), 100)
        ),
    };
    format!("{}:{}{name}{against}: {what}\n", change.file, change.line)
}

pub fn write_check(out: &mut impl Write, checked: &Checked) -> io::Result<()> {
    let [left, right] = &checked.engines;
    for cause in &checked.causes {
        let noun = |effect: Effect| {
            if effect == Effect::Tree { "parse tree".to_owned() } else { effect.to_string() }
        };
        let changes: Vec<_> =
            cause.changes.iter().map(|(&effect, &count)| counted(count, &noun(effect))).collect();
        writeln!(
            out,
            "{}: {} in {}",
            cause.signature,
            changes.join(", "),
            counted(cause.ads, "ad")
        )?;
        let mut attributes: Vec<_> =
            cause.attributes.iter().take(NAMED_ATTRIBUTES).cloned().collect();
        attributes.extend((cause.attributes.len() > NAMED_ATTRIBUTES).then(|| "…".into()));
        let rows = [
            ("expression", clipped(cause.expression.clone(), 300)),
            (&**left, cause.left.clone()),
            (&**right, cause.right.clone()),
            ("attributes", attributes.join(", ")),
            ("examples", cause.examples.iter().map(example).collect()),
        ];
        write_rows(out, &rows)?;
        writeln!(out)?;
    }
    let pairs = if checked.pairs > 0 {
        format!(", {}", counted(checked.pairs, "pair"))
    } else {
        String::new()
    };
    let verdict = match checked.differences.len() {
        0 => "no difference".into(),
        count => format!(
            "{} from {}",
            counted(count, "difference"),
            counted(checked.causes.len(), "cause")
        ),
    };
    write!(
        out,
        "{left} against {right}: {verdict} in {}, {}{pairs}",
        counted(checked.ads, "ad"),
        counted(checked.attributes, "attribute")
    )?;
    if checked.not_compared > 0 {
        write!(out, "; {} not compared by value", checked.not_compared)?;
    }
    if !checked.errors.is_empty() {
        write!(out, "; {}", counted(checked.errors.len(), "error"))?;
    }
    writeln!(out)
}

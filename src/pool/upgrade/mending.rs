//! Turns the rewrite of an expanded value into one of the text in the file. A macro is put in as
//! text, so each rewrite is expanded again, in every way, and read by both releases.

use anyhow::Result;

use super::config::{Expanded, Replaced, Statement};
use super::examine::{Examined, Examiner, Source};
use super::releases::{NEW, OLD, Reading};
use super::rewrite::{Edit, Edits, read_as_in};

pub struct Mended {
    pub text: String,
    /// A macro, as written, whose value the text has in its place.
    pub spelled_out: Option<String>,
}

/// The edited text, with each macro put back that no edit falls into.
fn as_written(value: &Expanded, mut edits: Edits) -> Mended {
    let mut spelled_out = None;
    // The outer macros come first, and one that is put back covers those inside it.
    for used in value.macros.iter().rev() {
        let overlaps =
            |edit: &Edit| edit.range.end > used.range.start && edit.range.start < used.range.end;
        match edits.0.iter().find(|edit| overlaps(edit)) {
            None => edits.0.push(Edit { range: used.range.clone(), with: used.written.clone() }),
            Some(edit) if !edit.with.starts_with('$') => {
                spelled_out.get_or_insert(used.written.clone());
            }
            Some(_) => {}
        }
    }
    Mended { text: edits.applied_to(&value.text), spelled_out }
}

/// A text that keeps the meaning of every value of the statement, once the macros in `replaced` are
/// rewritten too. It is the statement's own text if those are enough.
pub fn mend(
    examiner: &mut Examiner,
    statement: &Statement,
    examined: &[Examined],
    replaced: &Replaced,
) -> Result<Option<Mended>> {
    let mut goals = Vec::new();
    for (value, examined) in statement.values.iter().zip(examined) {
        let text = match examined {
            Examined::NoExpression => continue,
            Examined::Unknown => return Ok(None),
            Examined::Same => value.text.clone(),
            Examined::Changed(finding) => match &finding.rewrite {
                Some(edits) => edits.applied_to(&value.text),
                None => return Ok(None),
            },
        };
        goals.push((value, examiner.reading(OLD, &text, Source::Configuration)?));
    }
    let (mut found, as_they_are) = (Vec::new(), Replaced::new());
    for (value, _) in &goals {
        // A macro that is spelled out needs fewer parentheses before it is mended.
        for macros in [replaced, &as_they_are] {
            let value = statement.expand_as(value, &statement.written, macros);
            let edits = read_as_in(&mut examiner.releases, OLD, &value.text)?;
            let Some(mended) = edits.map(|edits| as_written(&value, edits)) else { continue };
            if keeps(examiner, statement, &mended.text, &goals, replaced)? {
                found.push(mended);
            }
        }
        if !found.is_empty() {
            break;
        }
    }
    Ok(found.into_iter().min_by_key(|mended| (mended.spelled_out.is_some(), mended.text.len())))
}

fn keeps(
    examiner: &mut Examiner,
    statement: &Statement,
    text: &str,
    goals: &[(&Expanded, Reading)],
    replaced: &Replaced,
) -> Result<bool> {
    for (value, goal) in goals {
        let again = statement.expand_as(value, text, replaced);
        // A macro without a value must stay a macro, though it reads like its stand-in.
        if again.unknown != value.unknown {
            return Ok(false);
        }
        for side in [OLD, NEW] {
            if examiner.reading(side, &again.text, Source::Configuration)? != *goal {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

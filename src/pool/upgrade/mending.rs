//! Turns the rewrites of expanded values into rewrites of the files' own text.
//!
//! A macro is put in as text, so its rewrite may mend the values that use it, or spoil them. The rewrites
//! are put into the files, which are then read again, and one that spoils any value is taken back.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::accounts::{Accounts, Standing, is_taken_as_text};
use super::config::{Author, Configuration, Expanded, Options, Origin, Replaced, Statement, Use};
use super::examine::{Examined, Examiner};
use super::patch::Patch;
use super::rewrite::{Edit, Edits};
use super::{references, together};

pub struct Mended {
    pub text: String,
    /// A macro, as written, whose value the text has in its place.
    pub spelled_out: Option<String>,
}

/// By the positions of the statements. One whose macros' rewrites are enough has its own text.
pub type Rewrites = BTreeMap<usize, Mended>;

/// The edited text, with each macro put back that no edit falls into. `None` if that would fix the value
/// of a macro which may get another.
fn as_written(value: &Expanded, mut edits: Edits) -> Option<Mended> {
    let mut spelled_out = None;
    // The outer macros come first, and one that is put back covers those inside it.
    for Use { written, range, is_outermost, .. } in value.macros.iter().rev() {
        let overlaps = |edit: &Edit| {
            edit.range.end > range.start && edit.range.start < range.end
                || range.is_empty() && !is_outermost && edit.range.contains(&range.start)
        };
        let own = &value.text[range.clone()];
        match (
            edits.0.iter().find(|edit| overlaps(edit)),
            written.strip_suffix(&format!(":{own})")),
        ) {
            (None, _) => edits.0.push(Edit { range: range.clone(), with: written.clone() }),
            (Some(edit), _) if edit.with.starts_with('$') => {}
            // It has its default, so that is what is edited.
            (Some(_), Some(start)) => {
                let shifted = |Edit { range: at, with }: Edit| {
                    let range = at.start.checked_sub(range.start)?..at.end - range.start;
                    (range.end <= own.len()).then_some(Edit { range, with })
                };
                let inner = edits
                    .0
                    .extract_if(.., |edit| overlaps(edit))
                    .map(shifted)
                    .collect::<Option<_>>()?;
                edits.0.push(Edit {
                    range: range.clone(),
                    with: format!("{start}:{})", Edits(inner).applied_to(own)),
                });
            }
            (Some(_), None) if written.contains(':') => return None,
            (Some(_), None) => _ = spelled_out.get_or_insert(written.clone()),
        }
    }
    Some(Mended { text: edits.applied_to(&value.text), spelled_out })
}

/// Whether a value means in both releases what another means today.
fn keeps(
    examiner: &mut Examiner,
    statement: &Statement,
    old: &Expanded,
    new: &Expanded,
) -> Result<bool> {
    if is_taken_as_text(statement, &old.text) {
        return Ok(old.text == new.text);
    }
    // A macro without a value must stay a macro, though it reads like its stand-in.
    let stand_ins = |value: &Expanded| value.macros.iter().filter(|used| used.is_stand_in).count();
    Ok(stand_ins(old) == stand_ins(new) && examiner.is_rewrite_of(&old.text, &new.text)?)
}

fn keeps_all(
    examiner: &mut Examiner,
    statement: &Statement,
    text: &str,
    macros: &Replaced,
) -> Result<bool> {
    for value in &statement.values {
        let again = statement.expand_as(
            value,
            text,
            Options { replaced: Some(macros), ..Options::default() },
        );
        let is_kept = match (again.text == value.text, examiner.examine(&value.text)?) {
            (true, Examined::NoExpression | Examined::Same) => true,
            (true, _) => false,
            (false, _) => keeps(examiner, statement, value, &again)?,
        };
        if !is_kept {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A text that keeps every value of the statement, once the macros in `replaced` are rewritten too.
fn mend(
    examiner: &mut Examiner,
    statement: &Statement,
    replaced: &Replaced,
    may_edit: bool,
) -> Result<Option<Mended>> {
    let written = &statement.written.text;
    if keeps_all(examiner, statement, written, replaced)? {
        return Ok(Some(Mended { text: written.clone(), spelled_out: None }));
    }
    let mut found = Vec::new();
    for value in statement.values.iter().filter(|_| may_edit) {
        // A macro that is spelled out needs fewer parentheses before it is mended.
        for replaced in [Some(replaced), None] {
            let value =
                statement.expand_as(value, written, Options { replaced, ..Options::default() });
            found.extend(
                examiner.edits_of(&value.text)?.and_then(|edits| as_written(&value, edits)),
            );
        }
    }
    found.sort_by_key(|mended| (mended.spelled_out.is_some(), mended.text.len()));
    found.dedup_by(|one, other| one.text == other.text);
    for mended in found {
        if keeps_all(examiner, statement, &mended.text, replaced)? {
            return Ok(Some(mended));
        }
    }
    Ok(None)
}

fn mend_all(
    examiner: &mut Examiner,
    configuration: &Configuration,
    accounts: &Accounts,
    withdrawn: &HashSet<Origin>,
) -> Result<Rewrites> {
    let all = &configuration.statements;
    let mut changed: Vec<_> = (0..all.len())
        .filter(|at| matches!(accounts.standings[*at], Standing::Changed(_)))
        .collect();
    // A macro comes before whatever uses it.
    changed.sort_by_key(|at| all[*at].values.iter().map(|value| value.depth).max());
    let (mut rewrites, mut replaced) = (Rewrites::new(), Replaced::new());
    for position in changed {
        let statement = &all[position];
        examiner.read_as(statement.source, configuration.dialect(Some(statement)));
        let may_edit = statement.author == Author::User && !withdrawn.contains(&statement.origin);
        if let Some(mended) = mend(examiner, statement, &replaced, may_edit)? {
            if mended.text != statement.written.text {
                replaced.insert(statement.origin.clone(), mended.text.clone());
            }
            rewrites.insert(position, mended);
        }
    }
    Ok(rewrites)
}

/// The positions of the statements that a patch alters, and does not leave as they are today.
fn spoilt_by(
    patch: &Patch,
    examiner: &mut Examiner,
    before: &Configuration,
    accounts: &Accounts,
) -> Result<Vec<usize>> {
    let after = before.read_again(patch.applied_to(&before.files))?;
    let mut successors = HashMap::<_, Vec<_>>::new();
    for (position, statement) in after.statements.iter().enumerate().rev() {
        successors.entry(&statement.origin).or_default().push(position);
    }
    // By the positions after the patch, those before it.
    let (mut spoilt, mut altered, mut left) = (Vec::new(), HashMap::new(), HashSet::new());
    for (position, old) in before.statements.iter().enumerate() {
        // A macro is gone if it was spelled out in all that used it.
        let Some(later) = successors.get_mut(&old.origin).and_then(Vec::pop) else { continue };
        let new = &after.statements[later];
        if old.macros.definitions.len() != new.macros.definitions.len() {
            spoilt.push(position);
            continue;
        }
        examiner.read_as(old.source, before.dialect(Some(old)));
        for value in &old.values {
            let again = new.expand_as(value, &new.written.text, Options::default());
            // A piece such as `|| Disk > $(LIMIT)` is judged in the values that take it in.
            let is_piece = accounts.standings[position] == Standing::Text
                && !accounts.users_of(old).is_empty()
                && !is_taken_as_text(old, &value.text);
            if again.text != value.text && !is_piece {
                altered.insert(later, position);
                spoilt.extend((!keeps(examiner, old, value, &again)?).then_some(position));
            }
        }
        let is_changed = matches!(accounts.standings[position], Standing::Changed(_));
        left.extend((is_changed && !altered.contains_key(&later)).then_some(later));
    }
    let mut still_changed = together::changes(examiner, &after, &|later| left.contains(&later))?;
    still_changed.extend(references::in_configuration(examiner, &after)?);
    spoilt.extend(still_changed.keys().filter_map(|later| altered.get(later)));
    Ok(spoilt)
}

pub fn rewrites(
    examiner: &mut Examiner,
    configuration: &Configuration,
    accounts: &Accounts,
) -> Result<(Rewrites, Patch)> {
    let (all, mut withdrawn) = (&configuration.statements, HashSet::new());
    for statement in all {
        let opaque = statement.values.iter().flat_map(|value| &value.opaque);
        withdrawn.extend(opaque.map(|position| statement.macros.definitions[*position].origin()));
    }
    loop {
        let rewrites = mend_all(examiner, configuration, accounts, &withdrawn)?;
        let patch =
            Patch::new(rewrites.iter().map(|(position, mended)| (&all[*position], &*mended.text)));
        let spoilt = if patch.is_empty() {
            Vec::new()
        } else {
            spoilt_by(&patch, examiner, configuration, accounts)?
        };
        if spoilt.is_empty() {
            return Ok((rewrites, patch));
        }
        let count = withdrawn.len();
        for statement in spoilt.into_iter().map(|position| &all[position]) {
            withdrawn.extend(statement.used().map(|definition| definition.origin()));
            withdrawn.insert(statement.origin.clone());
        }
        // What spoilt them is then no macro of theirs, and cannot be told from the sound rewrites.
        if withdrawn.len() == count {
            withdrawn.extend(all.iter().map(|statement| statement.origin.clone()));
        }
    }
}

//! Finds what an operand may be without the difference going away.

use anyhow::Result;

use super::Experiment;
use crate::checks::{Agreement, Class, Comparison};
use crate::engines::value_at;
use crate::model::canon::{self, Value};
use crate::syntax::{
    Hole, Kind, Node, NodePath, SORTS, Sort, is_scope_word, name_key, string_value,
};

/// Of the ten kinds, this many make an operand's value immaterial. `undefined` and `error` often
/// end an evaluation before it reaches the fault.
const MOST_KINDS: usize = 7;
const SEVERAL_KINDS: usize = 3;
/// Kinds that code often treats together.
const AKIN: [&[&str]; 4] =
    [&["bool", "int", "real"], &["abstime", "reltime"], &["list", "ad"], &["undefined", "error"]];
/// What is tried in place of each byte of a string.
const OTHER_BYTES: [u8; 6] = *b"b17Z :";
/// Past this length, only the first bytes of a string are varied.
const VARIED_BYTES: usize = 8;

/// The sort of an operand, be it a constant or not.
pub fn sort_at(experiment: &Experiment<'_, '_>, path: &[usize]) -> String {
    let (tree, node) = (experiment.tree, experiment.tree.at(path));
    let defines = |other: &Node| {
        other.kind == Kind::Attribute && name_key(&other.text) == name_key(&node.text)
    };
    let sort = node.sort().unwrap_or_else(|| match node.kind {
        Kind::Name if tree.any(&defines) => "reference",
        Kind::Name if is_scope_word(&node.text) => "scope word",
        Kind::Name => "unknown name",
        Kind::List => "list",
        Kind::Ad => "ad",
        _ => match value_at(tree, path, &experiment.program.settings).as_ref().map(canon::kind) {
            Some("list") => "computed list",
            Some("ad") => "computed ad",
            Some("error") => "failed expression",
            _ => "expression",
        },
    });
    sort.into()
}

pub fn hole(experiment: &mut Experiment<'_, '_>, path: &[usize]) -> Result<Hole> {
    let (tree, own) = (experiment.tree, sort_at(experiment, path));
    let mut hole = Hole { own, ..Hole::default() };
    // Any operand may lead back into a cycle, and each one that is tried costs a crash or a hang.
    if experiment.runs_away() {
        return Ok(Hole { any: true, ..hole });
    }
    let kinds: Vec<&[Sort]> = SORTS.chunk_by(|first, second| first.kind == second.kind).collect();
    let found =
        experiment.compare(kinds.iter().map(|sorts| tree.replaced(path, sorts[0].sample())))?;
    let goal = experiment.goal;
    // A wrong answer may look different for each kind. A crash that does is another crash.
    let stays = |found: &Comparison| match goal.class().is_some_and(|class| class.is_failure()) {
        true => found.is_like(goal),
        false => found.differs(),
    };
    let failing = found.iter().filter(|found| stays(found)).count();
    // An engine may lack some kinds, which then cannot be tried.
    let tried = found.iter().filter(|found| found.agreement != Agreement::Skipped).count();
    if failing > SEVERAL_KINDS && failing * kinds.len() >= MOST_KINDS * tried {
        return Ok(Hole { any: true, ..hole });
    }
    // One more kind that fails may well be another bug. Several more are hardly several bugs.
    let is_broad = failing > SEVERAL_KINDS
        || found.iter().filter(|found| found.is_like(goal)).count() >= SEVERAL_KINDS;
    let is_akin =
        |kind: &str| AKIN.iter().any(|group| group.contains(&kind) && group.contains(&hole.kind()));
    let promising = kinds.iter().zip(&found);
    let promising = promising.filter(|(sorts, found)| {
        found.differs() && (is_broad || is_akin(sorts[0].kind)) || sorts[0].kind == hole.kind()
    });
    let sorts: Vec<&Sort> = promising.flat_map(|(sorts, _)| sorts.iter()).collect();
    let found = experiment.compare(sorts.iter().map(|sort| tree.replaced(path, sort.sample())))?;
    for (sort, found) in sorts.into_iter().zip(found) {
        if found.is_like(goal)
            || (failing > SEVERAL_KINDS || sort.kind == hole.kind()) && stays(&found)
        {
            hole.sorts.insert(sort.name.into());
        }
    }
    let node = tree.at(path);
    if !hole.sorts.contains(&hole.own) && (node.is_constant() || hole.own == "scope word") {
        let string = string_value(&node.text).filter(|_| node.is_string());
        let written = || String::from_utf8_lossy(&node.print()).into_owned();
        hole.exact =
            Some(string.clone().map_or_else(written, |bytes| Value::String(bytes).to_string()));
        // Any name will do, if the attribute has it too.
        let is_a_name = tree.any(&|other| {
            other.kind == Kind::Attribute && name_key(&other.text) == name_key(&node.text)
        });
        if let Some(bytes) = string {
            hole.and_similar = is_a_name || has_similar(experiment, path, &bytes)?;
        }
    }
    Ok(hole)
}

/// Many operators want two operands of one kind, so the two are also varied together.
pub fn binary_holes(
    experiment: &mut Experiment<'_, '_>,
    [left, right]: [NodePath; 2],
) -> Result<Vec<Hole>> {
    let (tree, mut holes) =
        (experiment.tree, vec![hole(experiment, &left)?, hole(experiment, &right)?]);
    if left == right || experiment.goal.class().is_some_and(Class::is_failure) {
        return Ok(holes);
    }
    let kinds: Vec<_> =
        SORTS.chunk_by(|first, second| first.kind == second.kind).map(|sorts| &sorts[0]).collect();
    let both = |sort: &&Sort| tree.replaced(&left, sort.sample()).replaced(&right, sort.sample());
    let found = experiment.compare(kinds.iter().map(both))?;
    let failing: Vec<_> = kinds.iter().zip(found).filter(|(_, found)| found.differs()).collect();
    for hole in holes.iter_mut().filter(|hole| !hole.any && failing.len() > SEVERAL_KINDS) {
        hole.sorts.extend(failing.iter().map(|(sort, _)| sort.name.into()));
    }
    Ok(holes)
}

/// Whether the difference stays for a good part of the strings that are one byte away. If not,
/// it takes this very text, as the `%V` of a time format may.
fn has_similar(experiment: &mut Experiment<'_, '_>, path: &[usize], string: &[u8]) -> Result<bool> {
    let mut others = Vec::new();
    for at in 0..string.len().min(VARIED_BYTES) {
        for byte in OTHER_BYTES.into_iter().filter(|byte| *byte != string[at]) {
            let other = [&string[..at], &[byte], &string[at + 1..]].concat();
            others.push(Node::literal(Value::String(other).to_string()));
        }
    }
    let staying = experiment.stays_with(path, &others)?.into_iter().filter(|stays| *stays).count();
    Ok(staying >= 2 && staying * 8 >= others.len())
}

//! Joins stored bugs that are one bug: after a merge, and after `recheck` has found their causes.

use std::collections::HashMap;

use super::{Bug, Status};

/// Joins every two bugs of a pair that pass the test, and those that such links connect.
fn join(bugs: &mut Vec<Bug>, is_same: impl Fn(&Bug, &Bug) -> bool, joined: fn(Bug, Bug) -> Bug) {
    let mut groups: Vec<Vec<Bug>> = Vec::new();
    for bug in std::mem::take(bugs) {
        let is_linked = |other: &Bug| {
            (is_same(&bug, other) || is_same(other, &bug)) && other.lineage() == bug.lineage()
        };
        let linked: Vec<_> =
            groups.extract_if(.., |group| group.iter().any(is_linked)).flatten().collect();
        groups.push(linked.into_iter().chain([bug]).collect());
    }
    let mut renamed = HashMap::new();
    for mut group in groups {
        // Some marks merge differently in another order.
        group.sort_by(|first, second| (&first.id, &first.mark).cmp(&(&second.id, &second.mark)));
        let ids: Vec<_> = group.iter().map(|bug| bug.id.clone()).collect();
        let bug = group.into_iter().reduce(joined).expect("a group has a bug");
        renamed.extend(ids.into_iter().map(|id| (id, bug.id.clone())));
        bugs.push(bug);
    }
    for original in bugs.iter_mut().flat_map(|bug| &mut bug.mark.duplicate_of) {
        *original = renamed.get(original).unwrap_or(original).clone();
    }
}

/// No resemblance undoes a decision about where a finding belongs.
fn explains(known: &Bug, other: &Bug) -> bool {
    let keys = known.keys();
    !known.has_moved() && !other.has_moved() && other.causes().any(|cause| cause.meets(&keys))
}

/// One bug for each finding, all with the same mark. The first keeps the id.
fn taken_apart(bug: Bug) -> Vec<Bug> {
    let part = |(index, case): (usize, &super::Case)| {
        let id = if index == 0 { bug.id.clone() } else { bug.id_of_part(case) };
        Bug { id, cases: vec![case.clone()], ..bug.clone() }
    };
    bug.cases.iter().enumerate().map(part).collect()
}

/// Joins the copies of one bug that different ledgers hold.
pub fn join_copies(bugs: &mut Vec<Bug>) {
    super::moving::drop_outdated_copies(bugs);
    // An old entry must not tie together again the bugs that `recheck` has made of it.
    let all = bugs.clone();
    let is_outdated = |old: &Bug| {
        let is_renewed = |new: &Bug| new.causes().next().is_some() && old.is_copy_of(new);
        old.causes().next().is_none() && all.iter().any(is_renewed)
    };
    let parts = all.iter().flat_map(|bug| {
        if is_outdated(bug) { taken_apart(bug.clone()) } else { vec![bug.clone()] }
    });
    *bugs = parts.collect();
    join(bugs, Bug::is_copy_of, Bug::merged);
}

/// Joins bugs that nobody has marked with each other, and then with a marked bug that explains them.
pub fn join_unmarked(bugs: &mut Vec<Bug>) {
    let is_unmarked = |bug: &Bug| bug.mark.revision == 0;
    join(
        bugs,
        |first, second| is_unmarked(first) && is_unmarked(second) && explains(first, second),
        Bug::merged,
    );
    bugs.sort_by(|first, second| first.id.cmp(&second.id));
    let home_of = |bug: &Bug| {
        let is_live = |home: &&Bug| !is_unmarked(home) && home.mark.status != Status::Fixed;
        let home = bugs
            .iter()
            .filter(is_live)
            .find(|home| home.lineage() == bug.lineage() && explains(home, bug))?;
        Some((bug.id.clone(), home.id.clone()))
    };
    let homes: HashMap<_, _> =
        bugs.iter().filter(|bug| is_unmarked(bug)).filter_map(home_of).collect();
    join(bugs, |bug, home| homes.get(&bug.id) == Some(&home.id), Bug::merged);
}

/// Sorts the findings of these bugs anew by their causes. Only findings with the same status come
/// together, so each keeps its mark. What has been split or joined stays so.
pub fn regroup(bugs: &mut Vec<Bug>, ids: &[String]) {
    let (mut parts, mut loose) = (Vec::new(), Vec::new());
    for bug in std::mem::take(bugs) {
        let is_renewed =
            ids.contains(&bug.id) && bug.mark.status != Status::Duplicate && !bug.has_moved();
        let has_causes = bug.cases.iter().all(|case| case.current_cause().is_some());
        let own = if is_renewed && has_causes { taken_apart(bug) } else { vec![bug] };
        loose.extend(own.iter().filter(|_| is_renewed).map(|part| part.id.clone()));
        parts.extend(own);
    }
    *bugs = parts;
    let is_same = |first: &Bug, second: &Bug| {
        loose.contains(&second.id)
            && first.mark.status == second.mark.status
            && first.mark.status != Status::Duplicate
            && explains(first, second)
    };
    join(bugs, is_same, with_both_reasons);
}

pub(super) fn with_both_reasons(first: Bug, second: Bug) -> Bug {
    let marks = [&first.mark, &second.mark];
    let mut reasons: Vec<_> =
        marks.iter().flat_map(|mark| &mark.reason).flat_map(|text| text.lines()).collect();
    let mut met = std::collections::HashSet::new();
    reasons.retain(|line| met.insert(*line));
    let reason = Some(reasons.join("\n")).filter(|reason| !reason.is_empty());
    let mut variants: Vec<_> = marks.iter().flat_map(|mark| mark.variants.clone()).collect();
    variants.sort();
    variants.dedup();
    let mut bug = first.merged(second);
    (bug.mark.reason, bug.mark.variants) = (reason, variants);
    bug
}

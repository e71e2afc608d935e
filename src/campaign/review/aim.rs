//! Finds the programs that reach code which only one of two builds has.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use classad_oracle::LineTable;

use super::inspector::Inspected;
use crate::checks::{Pair, SHORT_DEADLINE};
use crate::engines::{Engine, Memory, Request};

/// For each side with changed code: an instance that traces lines, and the positions of those lines.
/// The instances that compare cannot serve, since a timeout stops them at another line each time, and
/// the programs that follow would then not depend on the seed alone.
#[derive(Default)]
pub struct Aim(Vec<(Box<dyn Engine>, HashSet<u32>)>);

/// For each function by its file and name, the positions of its lines in the table.
fn functions(table: &LineTable) -> BTreeMap<(&str, &str), Vec<u32>> {
    let mut functions = BTreeMap::<_, Vec<u32>>::new();
    for (position, (line, name)) in table.lines.iter().zip(table.functions()).enumerate() {
        functions.entry((&*line.file, &**name)).or_default().push(position as u32);
    }
    functions
}

/// An edit further up a file moves all the lines of a function alike, and is no change to it.
fn outline(table: &LineTable, positions: &[u32]) -> Vec<u32> {
    let number = |position: &u32| table.lines[*position as usize].number;
    positions.iter().map(|position| number(position) - number(&positions[0])).collect()
}

/// For each side, the lines of the functions that the other lacks, or has with other lines.
fn changed_lines(tables: [&LineTable; 2]) -> [HashSet<u32>; 2] {
    let both = tables.map(functions);
    [0, 1].map(|side| {
        let changed = both[side].iter().filter(|(name, own)| {
            let other = both[1 - side].get(*name).map(|other| outline(tables[1 - side], other));
            other != Some(outline(tables[side], own))
        });
        changed.flat_map(|(_, positions)| positions.clone()).collect()
    })
}

impl Aim {
    /// It aims at nothing unless both sides have line tables.
    pub fn new(pair: &Pair) -> Result<Aim> {
        if !pair.engines.iter().all(|engine| engine.can_trace()) {
            return Ok(Aim::default());
        }
        let [mut base, mut head] = pair.fresh()?.engines;
        let (Ok(Some(before)), Ok(Some(after))) = (base.trace_lines(), head.trace_lines()) else {
            return Ok(Aim::default());
        };
        let sides = [base, head].into_iter().zip(changed_lines([&before, &after]));
        Ok(Aim(sides.filter(|(_, lines)| !lines.is_empty()).collect()))
    }

    pub fn fresh(&self) -> Result<Aim> {
        let again = |(engine, lines): &(Box<dyn Engine>, HashSet<u32>)| {
            let mut engine = engine.fresh()?;
            engine.trace_lines()?;
            Ok((engine, lines.clone()))
        };
        self.0.iter().map(again).collect::<Result<_>>().map(Aim)
    }

    /// Marks the programs that reach a changed line which no earlier one did.
    pub fn mark(&mut self, all: &mut [Inspected]) -> Result<()> {
        let mut answered: Vec<_> =
            all.iter_mut().filter(|each| each.outcomes.is_some() && each.failures() == 0).collect();
        for (engine, changed) in &mut self.0 {
            let requests = answered.iter().map(|each| Request {
                deadline: SHORT_DEADLINE,
                memory: Memory::Zeroed,
                ..Request::new(&each.program)
            });
            let answers = engine.ask(&requests.collect::<Vec<_>>())?;
            for (each, answer) in answered.iter_mut().zip(answers) {
                each.reaches_changed_code |= answer.reached.iter().any(|at| changed.contains(at));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::review::inspector::Inspector;
    use crate::engines::Spec;
    use crate::model::canon::Tolerance;
    use crate::triage::tests::program;

    #[test]
    fn a_program_is_favoured_once_for_code_that_only_one_build_has() {
        let favoured = |base: &str| {
            let pair = Pair::start(&Spec::Release(base.into()), &Spec::Reference).unwrap();
            let aim = Aim::new(&pair).unwrap();
            let mut inspector = Inspector::new(pair, &Default::default(), Tolerance::Exact, aim);
            let twice = [(); 2].map(|()| program("[a=splitTime(0).Year]"));
            let all = inspector.inspect(&twice, &[], crate::checks::SHORT_DEADLINE).unwrap();
            all.iter().map(|each| each.reaches_changed_code).collect::<Vec<_>>()
        };
        assert_eq!(["23.0.3", "25.7.2"].map(favoured), [[true, false], [false, false]]);
    }
}

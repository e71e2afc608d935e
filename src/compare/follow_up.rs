//! The requests that depend on a first answer: reading back what was printed, and a relation's second.

use anyhow::Result;

use super::{Pair, Results, relation};
use crate::engines::{Answer, Request};
use crate::model::canon::{Tolerance, Value};
use crate::model::{Op, Program};

impl Pair {
    /// Printed text is compared by what it reads back as: the bytes need not agree. Each side
    /// reads its own text, and if they agree on that, the other's.
    pub(super) fn read_back(
        &mut self,
        requests: &[Request<'_>],
        [left, right]: [Vec<Answer>; 2],
        ask: impl Fn(&mut Pair, usize, &[Request<'_>]) -> Result<Vec<Answer>>,
    ) -> Result<Vec<Results>> {
        let joined = |answers: (_, _)| Results::of(answers.into());
        let mut all: Vec<_> = left.into_iter().zip(right).map(joined).collect();
        let mut unread: Vec<_> = (0..all.len())
            .filter_map(|at| Some((at, printed_texts(requests[at].program, &all[at])?)))
            .collect();
        for crossed in [false, true] {
            for side in (0..2).filter(|_| !unread.is_empty()) {
                let printer = side ^ usize::from(crossed);
                let reading: Vec<_> = (unread.iter())
                    .map(|(at, texts)| Request { program: &texts[printer], ..requests[*at] })
                    .collect();
                for ((at, _), mut answer) in unread.iter().zip(ask(self, side, &reading)?) {
                    answer.follow(&mut all[*at].answers[side]);
                    all[*at].answers[side] = answer;
                }
            }
            for (at, texts) in std::mem::take(&mut unread) {
                if self.judge(requests[at].program, &all[at], Tolerance::Exact).class().is_some() {
                    all[at].printed = Some(Box::new(texts));
                } else if texts[0] != texts[1] {
                    unread.push((at, texts));
                }
            }
        }
        self.relate(requests, &mut all, ask)?;
        Ok(all)
    }

    /// Makes the second request of each relation. Where the sides differ on either request, that
    /// is the result.
    fn relate(
        &mut self,
        requests: &[Request<'_>],
        all: &mut [Results],
        ask: impl Fn(&mut Pair, usize, &[Request<'_>]) -> Result<Vec<Answer>>,
    ) -> Result<()> {
        let differ = |pair: &Pair, program, results: &Results| {
            pair.judge(program, results, Tolerance::Exact).class().is_some()
        };
        let mut changed = Vec::new();
        for (at, Request { program, .. }) in requests.iter().enumerate() {
            let op = program.settings.op;
            if op.is_relation()
                && !differ(self, program, &all[at])
                && let Some(before) = relation::comparable(op, &all[at].answers[1].outcome)
            {
                changed.extend(relation::changed(program).map(|second| (at, before, second)));
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        let second: Vec<_> =
            changed.iter().map(|(at, _, program)| Request { program, ..requests[*at] }).collect();
        let answers = ask(self, 0, &second)?.into_iter().zip(ask(self, 1, &second)?);
        for ((at, before, second), answers) in changed.iter().zip(answers) {
            let (op, mut results) =
                (requests[*at].program.settings.op, Results::of(answers.into()));
            for (answer, first) in results.answers.iter_mut().zip(&mut all[*at].answers) {
                answer.follow(first);
            }
            if !differ(self, second, &results)
                && let Some(after) = relation::comparable(op, &results.answers[1].outcome)
            {
                [results.answers[0].outcome, results.answers[1].outcome] = [before.clone(), after];
                results.are_related = true;
            }
            all[*at] = results;
        }
        Ok(())
    }
}

/// What each side printed, as programs that evaluate it.
fn printed_texts(program: &Program, results: &Results) -> Option<[Program; 2]> {
    let settings = program.settings.with(Op::Evaluate, program.settings.op.printed_form()?);
    match results.answers.each_ref().map(|answer| answer.outcome.value()) {
        [Some(Value::String(left)), Some(Value::String(right))] => {
            Some([left, right].map(|text| Program::new(&settings, text)))
        }
        _ => None,
    }
}

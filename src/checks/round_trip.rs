//! Printed text is compared by what it reads back as: the bytes need not agree.

use anyhow::Result;

use super::pair::AskSide;
use super::{Pair, Results};
use crate::engines::Request;
use crate::model::canon::Value;
use crate::model::{Op, Program};

/// Replaces each printed text by its value. Each side reads its own text, and if they agree on that,
/// the other's.
pub fn read_back(
    pair: &mut Pair,
    requests: &[Request<'_>],
    all: &mut [Results],
    ask: AskSide<'_>,
) -> Result<()> {
    let mut unread: Vec<_> = (0..all.len())
        .filter_map(|at| Some((at, printed_texts(requests[at].program, &all[at])?)))
        .collect();
    for crossed in [false, true] {
        for side in (0..2).filter(|_| !unread.is_empty()) {
            let printer = side ^ usize::from(crossed);
            let reading: Vec<_> = (unread.iter())
                .map(|(at, texts)| Request { program: &texts[printer], ..requests[*at] })
                .collect();
            for ((at, _), mut answer) in unread.iter().zip(ask(pair, side, &reading)?) {
                answer.follow(&mut all[*at].answers[side]);
                all[*at].answers[side] = answer;
            }
        }
        for (at, texts) in std::mem::take(&mut unread) {
            if pair.differs_at_all(requests[at].program, &all[at]) {
                all[at].printed = Some(Box::new(texts));
            } else if texts[0] != texts[1] {
                unread.push((at, texts));
            }
        }
    }
    Ok(())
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

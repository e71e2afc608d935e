//! Says whose fault a wrong answer is, where neither engine contradicts itself: by the manual, as
//! the conformance corpus has it, or else by the vote of a third engine.

use std::sync::LazyLock;

use anyhow::Result;

use crate::checks::{Class, Mode, Pair};
use crate::conformance::{Corpus, Expected, Origin};
use crate::engines::{LIBCLASSAD, RUST, Request, Spec};
use crate::ledger::Blame;
use crate::model::canon::{self, Tolerance, Value};
use crate::model::{Form, Op, Outcome, Program};
use crate::syntax::{Kind, Mentions, Node, name_key};
use crate::triage::{Cause, Finding, Sought, Triage, Whose};

/// Answers of the manual that are tried for one finding. An adapter may be slow.
const MOST_TRIED: usize = 6;

/// One attribute of a conformance entry, with only those that it uses.
struct Ruling {
    entry: String,
    source: String,
    /// libclassad is known to give another answer.
    is_contradicted: bool,
    program: Program,
    name: Vec<u8>,
    value: Value,
}

static RULINGS: LazyLock<Vec<Ruling>> = LazyLock::new(|| {
    let mut rulings = Vec::new();
    let entries = Corpus::load(Origin::BuiltIn).map(|corpus| corpus.entries).unwrap_or_default();
    for entry in
        entries.iter().filter(|entry| entry.about.cites_the_manual() && entry.partner.is_none())
    {
        let tree = Node::of(&entry.input).filter(|_| entry.input.settings.form == Form::New);
        let (Expected::Values(Value::Ad(values)), Some(tree)) = (&entry.expected, tree) else {
            continue;
        };
        let attributes: Vec<_> = tree.children[0].keyed().collect();
        for (name, value) in values {
            let used =
                Mentions { names: [name_key(name)].into(), anything: false }.follow(&attributes);
            let kept = attributes
                .iter()
                .zip(used)
                .filter(|(_, used)| *used)
                .map(|((_, node), _)| (*node).clone());
            let ad = Node::new(Kind::Ad, "", kept.collect::<Vec<_>>());
            rulings.push(Ruling {
                entry: entry.name.clone(),
                is_contradicted: !entry.about.is_normative(),
                source: entry.about.source.clone(),
                program: ad.written(&entry.input.settings),
                name: name.clone(),
                value: value.clone(),
            });
        }
    }
    rulings.sort_by_key(|ruling| ruling.program.text.len());
    rulings
});

/// `None` where the cause has a side already, and where nothing tells.
pub fn blame(triage: &mut Triage, finding: &Finding, whose: Whose) -> Result<Option<Blame>> {
    let [left, right] = triage.pair.identities();
    // Between two releases, a difference is a change and nobody's fault.
    if finding.cause.side.is_some() || left.name == right.name {
        return Ok(None);
    }
    if whose == Whose::Libclassads && finding.cause.symptom.class != Class::Relation {
        let why = "it gives the other answer itself, for a program that means the same".into();
        return Ok(Some(Blame { side: 1, why }));
    }
    match by_the_manual(triage, &finding.cause)? {
        None => by_vote(&triage.pair, finding),
        found => Ok(found),
    }
}

/// Looks for an answer of the manual that has the cause's pattern, and that one side gets wrong
/// in the same way.
fn by_the_manual(triage: &mut Triage, cause: &Cause) -> Result<Option<Blame>> {
    let fitting = RULINGS
        .iter()
        .filter(|ruling| cause.op == Op::Evaluate && cause.is_written_in(&ruling.program));
    for ruling in fitting.take(MOST_TRIED) {
        let found = triage.compare(&ruling.program, Sought::default(), Mode::PLAIN)?;
        let is_right = found.results.outcomes().map(|outcome| {
            let value = outcome.value();
            let given = value.as_ref().and_then(|ad| canon::attribute(ad, &ruling.name));
            given.is_some_and(|given| {
                canon::differences(given, &ruling.value, Tolerance::Exact).is_empty()
            })
        });
        if is_right[0] != is_right[1]
            && found.symptom.as_ref().is_some_and(|symptom| symptom.is_like(&cause.symptom))
        {
            let side = usize::from(is_right[0]);
            // Our engine copies those.
            let is_oddity = ruling.is_contradicted
                && [LIBCLASSAD, RUST].contains(&&*triage.pair.identities()[side].name);
            let what = if is_oddity {
                "a known oddity of libclassad, which contradicts"
            } else {
                "it contradicts"
            };
            let Ruling { entry, source, .. } = ruling;
            return Ok(Some(Blame {
                side,
                why: format!("{what} the manual; see the conformance entry {entry} ({source})"),
            }));
        }
    }
    Ok(None)
}

/// The third engine is ours, or against ours the reference, if that is at hand.
fn by_vote(pair: &Pair, finding: &Finding) -> Result<Option<Blame>> {
    let (labels, names) = (pair.labels(), pair.identities().map(|engine| engine.name));
    let has_reference = || {
        classad_oracle::installed_releases()
            .is_ok_and(|all| all.iter().any(|release| release == classad_oracle::REFERENCE))
    };
    let third = match names.contains(&RUST.into()) {
        false => Spec::Rust(pair.language()),
        true if !names.contains(&LIBCLASSAD.into()) && has_reference() => {
            Spec::Release(classad_oracle::REFERENCE.into())
        }
        true => return Ok(None),
    };
    let program = &finding.cause.program;
    // The vote is a help, and a run does not depend on it.
    let Ok(mut third) = third.start() else { return Ok(None) };
    let vote = third.ask(&[Request::new(program)])?.remove(0).outcome;
    let agrees = finding
        .outcomes
        .each_ref()
        .map(|outcome| pair.are_alike(program, [outcome, &vote], Tolerance::Exact));
    // A printer's outcome is what its text reads back as, which one engine alone cannot say.
    let counts = matches!(vote, Outcome::Value(_) | Outcome::Rejected)
        && program.settings.op.printed_form().is_none();
    Ok((counts && agrees[0] != agrees[1]).then(|| {
        let side = usize::from(agrees[0]);
        Blame {
            side,
            why: format!("{} and {} agree against it", labels[1 - side], third.identity().label()),
        }
    }))
}

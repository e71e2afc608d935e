//! Says whose fault a wrong answer is, where neither engine contradicts itself: by the manual, as
//! the conformance corpus has it; or it is a known oddity of libclassad; or else by the vote of a third
//! engine.

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;

use crate::checks::{Class, Comparison, Mode, Pair};
use crate::conformance::{Corpus, Expected, Origin};
use crate::engines::{LIBCLASSAD, RUST, Request, Spec};
use crate::ledger::Blame;
use crate::model::canon::{self, Tolerance, Value};
use crate::model::{Form, Op, Outcome, Program, Settings};
use crate::syntax::{Kind, Mentions, Node, name_key};
use crate::triage::{Cause, Finding, Sought, Triage, Whose};

/// Answers of the manual that are tried for one finding. An adapter may be slow.
const MOST_TRIED: usize = 6;

/// Each row has an expression, and what is odd about libclassad's answer.
const ODDITIES: &str = include_str!("oddities.tsv");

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

/// `None` where the side that the cause has stands, and where nothing tells.
pub fn blame(triage: &mut Triage, finding: &Finding, whose: Whose) -> Result<Option<Blame>> {
    let ([left, right], has_side) = (triage.pair.identities(), finding.cause.side.is_some());
    // Between two releases, a difference is a change and nobody's fault.
    if left.name == right.name || finding.cause.symptom.class.is_failure() && has_side {
        return Ok(None);
    }
    // The side may come from respelling the program as our engine reads it. That proves nothing
    // where the reading is itself an oddity.
    if has_side {
        let Some(oddity) = by_an_oddity(triage, &finding.cause)? else { return Ok(None) };
        return Ok(by_the_manual(triage, &finding.cause, false)?.is_none().then_some(oddity));
    }
    // A stored finding is replayed with no verdict, so the referee is asked here.
    let confirmed = Sought { check: finding.cause.check(), whose: Whose::Libclassads };
    let is_confirmed = whose == Whose::Libclassads
        || whose == Whose::Anyones
            && left.is_ours()
            && triage.compare(&finding.cause.program, confirmed, Mode::PLAIN)?.differs();
    if is_confirmed && finding.cause.symptom.class != Class::Relation {
        let why = "it gives the other answer itself, for a program that means the same";
        return Ok(Some(Blame::new(1, why)));
    }
    // An engine that also gets a plain use wrong has more than an oddity to answer for.
    for is_contradicted in [false, true] {
        if let Some(blame) = by_the_manual(triage, &finding.cause, is_contradicted)? {
            return Ok(Some(blame));
        }
    }
    match by_an_oddity(triage, &finding.cause)? {
        None => by_vote(&triage.pair, finding),
        found => Ok(found),
    }
}

/// The comparison of a program that has the cause's pattern, if the engines differ on it alike.
fn shown_by(
    triage: &mut Triage,
    cause: &Cause,
    program: &Program,
) -> Result<Option<Rc<Comparison>>> {
    let found = triage.compare(program, Sought::default(), Mode::PLAIN)?;
    Ok(found.symptom.as_ref().is_some_and(|own| own.is_like(&cause.symptom)).then_some(found))
}

fn fits(cause: &Cause, program: &Program) -> bool {
    cause.op == Op::Evaluate && cause.is_written_in(program)
}

/// Looks for an answer of the manual that has the cause's pattern, and that one side gets wrong
/// in the same way.
fn by_the_manual(
    triage: &mut Triage,
    cause: &Cause,
    is_contradicted: bool,
) -> Result<Option<Blame>> {
    let rulings = RULINGS.iter().filter(|ruling| ruling.is_contradicted == is_contradicted);
    for ruling in rulings.filter(|ruling| fits(cause, &ruling.program)).take(MOST_TRIED) {
        let Some(found) = shown_by(triage, cause, &ruling.program)? else { continue };
        let is_right = found.results.outcomes().map(|outcome| {
            let value = outcome.value();
            let given = value.as_ref().and_then(|ad| canon::attribute(ad, &ruling.name));
            given.is_some_and(|given| {
                canon::differences(given, &ruling.value, Tolerance::Exact).is_empty()
            })
        });
        if is_right[0] != is_right[1] {
            let side = usize::from(is_right[0]);
            // Our engine copies those. A build that loses one has changed what pools do.
            let is_foreign = triage.pair.identities().map(|engine| engine.is_foreign());
            let is_oddity = is_contradicted && !is_foreign[side];
            if is_oddity && !is_foreign[1 - side] {
                continue;
            }
            let what = if is_oddity { &format!("{ODDITY}, which") } else { "it" };
            let Ruling { entry, source, .. } = ruling;
            let why = format!(
                "{what} contradicts the manual; see the conformance entry {entry} ({source})"
            );
            return Ok(Some(Blame { side, why, is_oddity }));
        }
    }
    Ok(None)
}

const ODDITY: &str = "a known oddity of libclassad";

/// The same for the answers that another implementation could not have guessed.
fn by_an_oddity(triage: &mut Triage, cause: &Cause) -> Result<Option<Blame>> {
    let side = match triage.pair.identities().map(|engine| engine.is_foreign()) {
        [true, false] => 1,
        [false, true] => 0,
        _ => return Ok(None),
    };
    let rows = ODDITIES.lines().filter_map(|row| row.split_once('\t'));
    let listed = rows.map(|(expression, what)| {
        (Program::new(&Settings::default(), format!("[a={expression}]")), what.to_owned())
    });
    let contradicted = RULINGS.iter().filter(|ruling| ruling.is_contradicted).map(|ruling| {
        (ruling.program.clone(), format!("see the conformance entry {}", ruling.entry))
    });
    let fitting = listed.chain(contradicted).filter(|(program, _)| fits(cause, program));
    for (program, what) in fitting.take(MOST_TRIED) {
        if shown_by(triage, cause, &program)?.is_some() {
            return Ok(Some(Blame { side, why: format!("{ODDITY}: {what}"), is_oddity: true }));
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
        let why = match [&*names[1 - side], &third.identity().name] {
            // Our engine copies libclassad, so its vote only shows that libclassad is not at fault.
            [LIBCLASSAD, RUST] | [RUST, LIBCLASSAD] => {
                "it does not answer as libclassad does, and no example of the manual decides".into()
            }
            _ => format!("{} and {} agree against it", labels[1 - side], third.identity().label()),
        };
        Blame::new(side, why)
    }))
}

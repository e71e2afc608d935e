//! Whether two expressions differ. Our own engine [searches](crate::pool::witness), and the engine that
//! was named has the last word on each witness.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Witness;
use super::pool::as_one_line;
use super::releases::Releases;
use super::search::{Equivalence, Question, Shown, Version, as_lines};
use crate::model::canon::Value;
use crate::model::{Form, Op};
use crate::pool::witness::{Ads, CLOCK, Hunt, Turn, differ};
use crate::syntax::{Kind, Node, Outline};
use crate::text::printable;

/// Trials of each changed part: at first, between two looks at the clock, and in all.
const FIRST_TRIALS: usize = 40;
const ROUND: usize = 160;
const MOST_TRIALS: usize = 4000;
/// Once it has a witness that does not turn a policy, it looks this long for one that does.
const TRIALS_FOR_A_BETTER: usize = 500;

/// As an engine shows a tree.
fn tree_of(node: &Node) -> Option<Value> {
    let (text, settings) = (String::from_utf8_lossy(&node.text), classad::Settings::new());
    let label = match node.kind {
        Kind::Group | Kind::Attribute => return tree_of(node.children.first()?),
        Kind::Literal => {
            return classad::Ad::new()
                .evaluate_expr(&classad::Expr::parse(&node.text, &settings).ok()?, &settings)
                .ok();
        }
        Kind::Ad | Kind::Program => {
            return node
                .children
                .iter()
                .map(|own| Some((own.text.clone(), tree_of(own)?)))
                .collect::<Option<_>>()
                .map(Value::Ad);
        }
        Kind::Name => text.into_owned(),
        Kind::Unary | Kind::Binary => {
            text.to_lowercase().replace("=?=", "is").replace("=!=", "isnt")
        }
        Kind::Rooted | Kind::Select => format!(".{text}"),
        Kind::Call => format!("{text}()"),
        Kind::Elvis | Kind::Conditional => "?:".into(),
        Kind::Subscript => "[]".into(),
        Kind::List => "{}".into(),
    };
    [Some(label.as_str().into())]
        .into_iter()
        .chain(node.children.iter().map(tree_of))
        .collect::<Option<_>>()
        .map(Value::List)
}

impl Releases {
    /// For each turn, the first of these on which the versions differ; and how many could be compared.
    fn confirmed(
        &mut self,
        versions: [Version<'_>; 2],
        all: Vec<Ads>,
    ) -> Result<(Vec<Witness>, usize)> {
        let (mut found, mut compared, usual) = (BTreeMap::new(), 0, self.settings.clone());
        // Only a backslash means something else in the long form.
        let suits_both_forms = versions.iter().all(|version| !version.text.contains('\\'));
        for mut ads in all {
            let time = ads[0].remove(CLOCK);
            self.settings.now =
                time.as_ref().and_then(|time| time.parse().ok()).unwrap_or(usual.now);
            let mut values: Vec<_> = ads.iter_mut().flat_map(BTreeMap::values_mut).collect();
            if suits_both_forms && values.iter().any(|value| value.contains('\\')) {
                // The long form has no way to write a line end.
                self.settings.form = Form::New;
            } else if usual.form == Form::Long {
                values.iter_mut().for_each(|value| **value = as_one_line(value));
            }
            let results = self.results(versions, Question::Value, &[ads.each_ref().map(as_lines)]);
            self.settings = usual.clone();
            let Some(results) = results?.remove(0) else { continue };
            ads[0].extend(time.map(|time| ("time()".into(), time)));
            compared += 1;
            let words = results.each_ref().map(|own: &Shown| {
                own.as_ref().map_or_else(|failure| (*failure).into(), Value::to_string)
            });
            let has_one_failure = results[0].is_err() != results[1].is_err();
            let values = results.map(|own| own.unwrap_or(Value::Error));
            if has_one_failure || differ(&values) {
                let turn = Turn::of(&values);
                found
                    .entry(turn)
                    .or_insert(Witness { turn: Some(turn), ..Witness::new(ads, words) });
            }
        }
        Ok((found.into_values().collect(), compared))
    }

    /// An engine that shows no trees is taken to parse as ours does.
    fn tree(&mut self, Version { side, text, .. }: Version<'_>) -> Result<Option<Value>> {
        if self.pair.engines[side].abilities().operations.contains(&Op::Tree) {
            return Ok(self.reading(side, text)?.tree());
        }
        let ad = Outline::of(&self.holding(Op::Evaluate, text));
        Ok(ad.and_then(|ad| tree_of(ad.tree(0).children.first()?)))
    }

    /// The tree, with that of its code in the place of each `eval` of a string.
    fn with_code_read(&mut self, side: usize, tree: Value) -> Result<Value> {
        let Value::List(parts) = tree else { return Ok(tree) };
        if let [label, code] = &parts[..]
            && label.as_str().is_some_and(|label| label.eq_ignore_ascii_case("eval()"))
            && let Some(text) = code.as_str().filter(|text| !text.contains(['\\', '\n']))
            && self.takes_whole(side, text)?
            && let Some(tree) = self.tree(Version { side, text, is_rejected: false })?
        {
            return self.with_code_read(side, tree);
        }
        parts
            .into_iter()
            .map(|part| self.with_code_read(side, part))
            .collect::<Result<_>>()
            .map(Value::List)
    }

    /// `None` if an expression is too deep. `watch` is told how much of the time has gone.
    pub fn hunt(
        &mut self,
        versions: [Version<'_>; 2],
        time: Duration,
        watch: &dyn Fn(Duration),
    ) -> Result<Option<Equivalence>> {
        let (Some(old), Some(new)) = (self.tree(versions[0])?, self.tree(versions[1])?) else {
            return Ok(None);
        };
        let (old, new) = (
            self.with_code_read(versions[0].side, old)?,
            self.with_code_read(versions[1].side, new)?,
        );
        let release = self.pair.identities()[versions[0].side].language();
        let (start, mut hunt) =
            (Instant::now(), Hunt::new([&old, &new], self.settings.now, release));
        let is_over = || start.elapsed() >= time;
        hunt.run(FIRST_TRIALS, &is_over);
        if !hunt.has_found() {
            hunt.settle(&is_over);
        }
        for trials in (FIRST_TRIALS..MOST_TRIALS).step_by(ROUND) {
            let is_enough =
                hunt.has_found_what_matters() || hunt.has_found() && trials >= TRIALS_FOR_A_BETTER;
            if is_enough || is_over() {
                break;
            }
            watch(start.elapsed());
            hunt.run(ROUND, &is_over);
        }
        let (mut witnesses, mut compared) = self.confirmed(versions, hunt.witnesses())?;
        if witnesses.is_empty() {
            (witnesses, compared) = self.confirmed(versions, hunt.samples())?;
        }
        // A change among false, undefined and error is not worth a line beside a turn.
        witnesses.truncate(
            witnesses.iter().filter(|own| own.turn != Some(Turn::Otherwise)).count().max(1),
        );
        let mut unreached = if witnesses.is_empty() { hunt.unsettled() } else { Vec::new() };
        if witnesses.is_empty() && unreached.is_empty() && hunt.has_found() {
            unreached.push(versions.map(|version| version.text.into()));
        }
        let (witness, tried) =
            (witnesses.first().cloned(), if compared > 0 { hunt.tried.max(compared) } else { 0 });
        let is_exhaustive = witness.is_none() && unreached.is_empty();
        Ok(Some(Equivalence { witness, witnesses, unreached, tried, is_exhaustive }))
    }
}

/// In the first of the engines.
pub fn equivalence(
    releases: &mut Releases,
    texts: [&str; 2],
    time: Duration,
    watch: &dyn Fn(Duration),
) -> Result<Equivalence> {
    for text in texts {
        let (shown, name) = (printable(text), releases.names[0].clone());
        ensure!(releases.takes_whole(0, text)?, "`{shown}` is a syntax error to {name}");
        ensure!(
            !releases.depends_on_chance(text),
            "`{shown}` depends on chance or on the machine, so it cannot be compared"
        );
    }
    let found = releases.hunt(
        texts.map(|text| Version { side: 0, text, is_rejected: false }),
        time,
        watch,
    )?;
    let found =
        found.context("an expression is nested too deeply, or has over 2,000 clauses in a row")?;
    ensure!(found.tried > 0, "nothing could be compared: the engine fails on these, or gives up");
    Ok(found)
}

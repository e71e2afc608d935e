//! Matches every ad of one party against every ad of another, in both engines.
//!
//! Ads that agree in all that matching reads are one *kind*, and are asked about once, cut down to those
//! attributes. What is read is learnt from the engines, since a real policy names far more than it reads:
//! they say when a match needs an attribute that was cut, and the kinds are then split by it.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use bstr::ByteSlice;

use crate::checks::{Pair, SHORT_DEADLINE};
use crate::engines::{DEADLINE, Engine, Names};
use crate::model::canon::Value;
use crate::model::{Form, Op, Outcome, Program, TokenKind, tokens};
use crate::syntax::{in_new_syntax, is_plain_name, is_scope_word};

/// The two parties.
pub const ADS: usize = 0;
pub const PARTNERS: usize = 1;

/// The attributes that decide whether an ad accepts another. The first that it has counts.
pub const REQUIREMENTS: [&str; 2] = ["NegotiatorRequirements", "Requirements"];
/// What libclassad looks for in an ad before it evaluates anything.
const ALWAYS_READ: [&str; 7] = [
    "requirements",
    "negotiatorrequirements",
    "unoptimizedrequirements",
    "rank",
    "my",
    "target",
    "other",
];
/// Kinds of partner in one request, which has one deadline for all.
const PARTNERS_AT_ONCE: usize = 256;
/// Kinds of ad that the two engines work on side by side, before their answers are handed on.
const MOST_ROWS: usize = 128;

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// In each array the ad's comes first, and then the partner's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub accepts: [bool; 2],
    pub ranks: [f64; 2],
}

/// Each engine's. `None` where it gave no answer.
pub type Verdicts = [Option<Verdict>; 2];

impl Verdict {
    /// From an answer of `Engine::match_many`.
    pub fn all(outcome: &Outcome) -> Option<Vec<Option<Verdict>>> {
        let Value::List(all) = outcome.value()? else { return None };
        let verdict = |value: &Value| {
            let Value::List(fields) = value else { return None };
            let [own, other, own_rank, other_rank] = &fields[..] else { return None };
            let ranks = [own_rank.as_f64()?, other_rank.as_f64()?];
            Some(Verdict { accepts: [own.as_bool()?, other.as_bool()?], ranks })
        };
        Some(all.iter().map(verdict).collect())
    }
}

pub fn matched(verdicts: Verdicts) -> [bool; 2] {
    verdicts.map(|own| own.is_some_and(|own| own.accepts == [true; 2]))
}

/// Ads, which are known by their positions.
pub trait Party: Sync {
    fn count(&self) -> usize;
    /// Of the attributes of all its ads.
    fn names(&self) -> Names;
    /// These ads with only these attributes, for one engine.
    fn slices(&self, ads: &[usize], read: &Names, side: usize) -> Vec<Program>;
}

/// The positions of its ads.
pub type Kind = Vec<usize>;

/// A kind of ad, and its verdicts on each kind of partner.
pub type Row = (Kind, Vec<Verdicts>);

pub struct Matching<'m> {
    op: Op,
    parties: [&'m dyn Party; 2],
    pub read: [Names; 2],
    withheld: [Names; 2],
    /// Those of the ads that are still to be matched, the next last; and those of the partners.
    kinds: [Vec<Kind>; 2],
    /// For each engine, one of each kind of partner.
    partners: [Vec<Program>; 2],
    /// The kinds of partner that have cost the answers for the others of their request.
    apart: HashSet<usize>,
    /// It starts small, since an answer is wasted if another of its batch needs more attributes.
    batch: usize,
}

/// The attributes that some match needs, and that were cut.
type Needed = [Names; 2];

fn kinds(party: &dyn Party, ads: &[usize], read: &Names) -> Vec<Kind> {
    let (mut kinds, mut positions) = (Vec::<Kind>::new(), HashMap::new());
    for ads in ads.chunks(MOST_ROWS) {
        let [left, right] = [0, 1].map(|side| party.slices(ads, read, side));
        for (ad, slices) in ads.iter().zip(left.iter().zip(&right)) {
            let position = *positions.entry(hash_of(slices)).or_insert(kinds.len());
            kinds.resize(kinds.len().max(position + 1), Kind::new());
            kinds[position].push(*ad);
        }
    }
    kinds
}

/// Whether an ad may look at attributes without evaluating them, which no engine would tell of.
fn looks_at_code(ad: &Program) -> bool {
    let text = match ad.settings.form {
        Form::Long => Some(ad.text[..].into()),
        _ => in_new_syntax(&ad.text, &ad.settings),
    };
    let Some(text) = text.map(|text| text.to_ascii_lowercase()) else { return true };
    let mut words = tokens(&text).filter(|token| token.kind != TokenKind::Space).peekable();
    let is_whole_ad = |word: &[u8], next: Option<&[u8]>| {
        is_scope_word(word) && !matches!(next, Some(b"." | b"["))
    };
    while let Some(word) = words.next() {
        if word.kind == TokenKind::Word
            && is_whole_ad(word.text, words.peek().map(|next| next.text))
        {
            return true;
        }
    }
    ["unparse", "unresolved"].iter().any(|function| text.contains_str(function))
}

impl<'m> Matching<'m> {
    /// `read` is what earlier matches of such ads have read, if there were any.
    pub fn new(op: Op, parties: [&'m dyn Party; 2], read: [Names; 2]) -> Matching<'m> {
        let mut matching = Matching {
            op,
            parties,
            read: Default::default(),
            withheld: parties.map(Party::names),
            kinds: parties.map(|party| vec![(0..party.count()).collect()]),
            partners: Default::default(),
            apart: HashSet::new(),
            batch: 1,
        };
        // An engine is told what is withheld by plain names.
        let first = [ADS, PARTNERS].map(|party| {
            let odd =
                matching.withheld[party].iter().filter(|name| !is_plain_name(name.as_bytes()));
            odd.chain(&read[party]).cloned().chain(ALWAYS_READ.map(Into::into)).collect()
        });
        matching.take_in(first);
        matching
    }

    /// Splits the kinds by these attributes too.
    fn take_in(&mut self, needed: Needed) {
        for (party, names) in needed.into_iter().enumerate().filter(|(_, names)| !names.is_empty())
        {
            self.withheld[party].retain(|name| !names.contains(name));
            self.read[party].extend(names);
            let mut ads = self.kinds[party].concat();
            ads.sort_unstable();
            self.kinds[party] = kinds(self.parties[party], &ads, &self.read[party]);
            if party == ADS {
                self.kinds[ADS].reverse();
            } else {
                self.partners =
                    [0, 1].map(|side| self.examples(PARTNERS, &self.kinds[PARTNERS], side));
                self.apart.clear();
            }
        }
        self.batch = 1;
        if self.withholds() && self.partners.iter().flatten().any(looks_at_code) {
            self.take_in(self.withheld.clone());
        }
    }

    fn withholds(&self) -> bool {
        self.withheld.iter().any(|names| !names.is_empty())
    }

    fn examples(&self, party: usize, kinds: &[Kind], side: usize) -> Vec<Program> {
        let firsts: Vec<_> = kinds.iter().map(|kind| kind[0]).collect();
        self.parties[party].slices(&firsts, &self.read[party], side)
    }

    /// Those of the latest rows.
    pub fn kinds_of_partner(&self) -> &[Kind] {
        &self.kinds[PARTNERS]
    }

    /// Matches some more of the ads. It gives none when all are done.
    pub fn next_rows(&mut self, pair: &mut Pair) -> Result<Vec<Row>> {
        loop {
            let start = self.kinds[ADS].len().saturating_sub(self.batch);
            let answers = pair.on_both(|side, engine| {
                self.ask(engine, &self.examples(ADS, &self.kinds[ADS][start..], side), side)
            })?;
            let [Ok(left), Ok(right)] = answers else {
                let needs = answers.into_iter().filter_map(Result::err);
                let (ads, partners): (Vec<_>, Vec<_>) =
                    needs.map(|[ads, partners]| (ads, partners)).unzip();
                self.take_in([ads, partners].map(|names| names.into_iter().flatten().collect()));
                continue;
            };
            // If an ad fails with every partner, the fault is its own.
            for row in left.iter().chain(&right).filter(|row| row.iter().any(Option::is_some)) {
                self.apart.extend((0..row.len()).filter(|at| row[*at].is_none()));
            }
            self.batch = (self.batch * 2).min(MOST_ROWS);
            let both = |(left, right): (Vec<_>, Vec<_>)| {
                left.into_iter().zip(right).map(Into::into).collect()
            };
            let verdicts = left.into_iter().zip(right).map(both);
            return Ok(self.kinds[ADS].split_off(start).into_iter().zip(verdicts).rev().collect());
        }
    }

    /// For each ad, one engine's verdict on each kind of partner.
    fn ask(
        &self,
        engine: &mut dyn Engine,
        ads: &[Program],
        side: usize,
    ) -> Result<Result<Vec<Vec<Option<Verdict>>>, Needed>> {
        if self.withholds() && ads.iter().any(looks_at_code) {
            return Ok(Err(self.withheld.clone()));
        }
        let all = &self.partners[side];
        let (apart, together): (Vec<_>, Vec<_>) =
            (0..all.len()).partition(|at| self.apart.contains(at));
        let mut rows = vec![vec![None; all.len()]; ads.len()];
        // libclassad keeps the partners of its last request parsed, so they change least often.
        for positions in together.chunks(PARTNERS_AT_ONCE).chain(apart.chunks(1)) {
            let partners: Vec<_> = positions.iter().map(|at| all[*at].clone()).collect();
            for (ad, row) in ads.iter().zip(&mut rows) {
                match self.verdicts(engine, ad, &partners)? {
                    Ok(verdicts) => {
                        positions.iter().zip(verdicts).for_each(|(at, own)| row[*at] = own)
                    }
                    Err(needed) => return Ok(Err(needed)),
                }
            }
        }
        Ok(Ok(rows))
    }

    /// Where the request fails, each partner is asked about alone.
    fn verdicts(
        &self,
        engine: &mut dyn Engine,
        ad: &Program,
        partners: &[Program],
    ) -> Result<Result<Vec<Option<Verdict>>, Needed>> {
        let deadline = if partners.len() > 1 { DEADLINE } else { SHORT_DEADLINE };
        let outcome = match engine.match_slices(self.op, ad, partners, &self.withheld, deadline)? {
            Ok(outcome) => outcome,
            Err(needed) => return Ok(Err(needed)),
        };
        match Verdict::all(&outcome) {
            Some(all) => Ok(Ok(all)),
            None if partners.len() == 1 || outcome == Outcome::Rejected => {
                Ok(Ok(vec![None; partners.len()]))
            }
            None => {
                let each = partners.chunks(1).map(|partner| self.verdicts(engine, ad, partner));
                Ok(each.collect::<Result<Result<Vec<_>, _>>>()?.map(|all| all.concat()))
            }
        }
    }
}

//! Runs a script of edits in our own engine.

use std::sync::Arc;

use classad::{Ad, Expr, Form, Limit, Settings, Value};

use crate::model::Outcome;
use crate::model::script::{Step, Verb, steps};

/// An ad of the crate shares its parent read-only, but a script changes parents too. So the links
/// are kept here, and each step gets its chain as that is then.
#[derive(Clone)]
struct Ads {
    ads: Vec<Ad>,
    parents: Vec<Option<usize>>,
}

pub fn answer(text: &[u8], settings: &Settings) -> Result<Value, Outcome> {
    let steps = steps(text).ok_or(Outcome::Rejected)?;
    let parse = |step: &Step<'_>| match step.expression {
        b"" => Some(Expr::from(false)),
        _ => Ad::parse(step.holder(), Form::New, settings).ok()?.get("a"),
    };
    let expressions =
        steps.iter().map(parse).collect::<Option<Vec<_>>>().ok_or(Outcome::Rejected)?;
    let count = steps.iter().map(|step| step.ad.max(step.other) + 1).max().unwrap_or(0);
    let mut all = Ads { ads: vec![Ad::new(); count], parents: vec![None; count] };
    let results = steps.iter().zip(&expressions).map(|(step, expr)| all.take(step, expr, settings));
    let results = results.collect::<Result<_, _>>()?;
    let state = |number| {
        let ad = all.linked(number);
        let dirty = Value::List(ad.dirty_names().map(|name| Value::String(name.into())).collect());
        Ok(Value::Ad(vec![("dirty".into(), dirty), ("values".into(), ad.evaluate_all(settings)?)]))
    };
    let state = (0..count).map(state).collect::<Result<_, Limit>>()?;
    Ok(Value::Ad(vec![
        ("results".into(), Value::List(results)),
        ("state".into(), Value::List(state)),
    ]))
}

fn names(ad: &Ad) -> Vec<Vec<u8>> {
    ad.names().map(Vec::from).collect()
}

fn owns(ad: &Ad, name: &[u8]) -> bool {
    ad.names().any(|own| own.eq_ignore_ascii_case(name))
}

fn is_dirty(ad: &Ad, name: &[u8]) -> bool {
    ad.dirty_names().any(|dirty| dirty.eq_ignore_ascii_case(name))
}

/// Does something that leaves the dirty names as they are, or that changes them regardless.
fn with_tracking(ad: &mut Ad, on: bool, change: impl FnOnce(&mut Ad)) {
    let before = ad.track_dirty(on);
    change(ad);
    ad.track_dirty(before);
}

impl Ads {
    /// An ad's number, and then those of the ads that it inherits from.
    fn chain(&self, number: usize) -> Vec<usize> {
        std::iter::successors(Some(number), |&link| self.parents[link])
            .take(self.ads.len() + 1)
            .collect()
    }

    fn parent(&self, number: usize) -> Option<Arc<Ad>> {
        self.parents[number].map(|parent| Arc::new(self.linked(parent)))
    }

    fn linked(&self, number: usize) -> Ad {
        let mut ad = self.ads[number].clone();
        ad.chain_to(self.parent(number));
        ad
    }

    fn take(&mut self, step: &Step<'_>, expr: &Expr, settings: &Settings) -> Result<Value, Limit> {
        if step.verb == Verb::Same {
            return Ok(Value::Boolean(self.are_same(step.ad, step.other)));
        }
        let (parent, name) = (self.parent(step.ad), step.name);
        let ad = &mut self.ads[step.ad];
        ad.chain_to(parent);
        Ok(match step.verb {
            Verb::Set => {
                let literal = match ad.evaluate_expr(expr, settings)? {
                    Value::Boolean(truth) => Some(truth.into()),
                    Value::Integer(integer) => Some(integer.into()),
                    Value::Real(real) => Some(real.into()),
                    Value::String(bytes) => Some(Expr::string(bytes)),
                    _ => None,
                };
                Value::Boolean(literal.inspect(|literal| ad.insert(name, literal)).is_some())
            }
            Verb::Evaluate => ad.evaluate_expr(expr, settings)?,
            Verb::Delete => Value::Boolean(ad.remove(name).is_some()),
            Verb::Remove => match ad.remove(name) {
                Some(removed) => ad.evaluate_expr(&removed, settings)?,
                None => Value::Undefined,
            },
            Verb::Owns => Value::Boolean(owns(ad, name)),
            Verb::PruneAttr => Value::Boolean(ad.prune(name)),
            Verb::Prune => {
                let mut dropped = names(ad);
                dropped.retain(|name| ad.prune(name));
                dropped.iter().for_each(|name| ad.mark_clean(name));
                Value::Integer(dropped.len() as i64)
            }
            Verb::IsDirty => Value::Boolean(is_dirty(ad, name)),
            _ => {
                self.change(step, expr);
                Value::Undefined
            }
        })
    }

    /// If `other` inherits from the ad, an expression is compared with itself. It is then the same
    /// even if it holds a real that equals nothing, unless it is just that real. So here each of the
    /// others is made a constant first.
    fn are_same(&self, number: usize, other: usize) -> bool {
        let (mut plain, links) = (self.clone(), self.chain(other));
        if let Some(nearer) = links.iter().position(|&link| link == number) {
            let is_hidden =
                |name: &Vec<u8>| links[..nearer].iter().any(|&link| owns(&self.ads[link], name));
            let is_bare = |name| {
                let text = self.ads[number]
                    .get(name)
                    .map(|expr| expr.to_library_text())
                    .unwrap_or_default();
                matches!(&text[..], br#"real("INF")"# | br#"real("-INF")"# | br#"real("NaN")"#)
            };
            let own = names(&self.ads[number]);
            for name in own.iter().filter(|name| !is_hidden(name) && !is_bare(*name)) {
                plain.ads[number].insert(name, &true.into());
            }
        }
        plain.ads[number].is_same_as(&plain.linked(other))
    }

    /// The steps that have no result.
    fn change(&mut self, step: &Step<'_>, expr: &Expr) {
        let mut other = self.ads[step.other].clone();
        let (number, sources) = (step.ad, self.chain(step.other));
        match step.verb {
            Verb::Insert => self.ads[number].insert(step.name, expr),
            Verb::MarkDirty => self.ads[number].mark_dirty(step.name),
            Verb::MarkClean => self.ads[number].mark_clean(step.name),
            Verb::Track | Verb::Untrack => {
                _ = self.ads[number].track_dirty(step.verb == Verb::Track)
            }
            Verb::CleanAll => with_tracking(&mut self.ads[number], true, |ad| {
                let dirty: Vec<_> = ad.dirty_names().map(Vec::from).collect();
                dirty.iter().for_each(|name| ad.mark_clean(name));
            }),
            Verb::Update => self.ads[number].update(&other),
            Verb::UpdateFromChain => self.update_from(number, &sources),
            Verb::CopyFromChain if !sources.contains(&number) => {
                self.clear(number);
                self.update_from(number, &sources);
            }
            Verb::Copy => {
                self.clear(number);
                let ad = &mut self.ads[number];
                ad.track_dirty(false);
                ad.update(&other);
                ad.track_dirty(other.track_dirty(false));
                other
                    .names()
                    .filter(|name| is_dirty(&other, name))
                    .for_each(|name| ad.mark_dirty(name));
                self.parents[number] = self.parents[step.other];
            }
            Verb::Move => {
                let mut emptied = Ad::new();
                emptied.track_dirty(other.track_dirty(false));
                self.ads[number] = std::mem::replace(&mut self.ads[step.other], emptied);
                self.parents[number] = self.parents[step.other];
            }
            Verb::Clear => self.clear(number),
            Verb::Chain => self.parents[number] = Some(step.other),
            Verb::Unchain => self.parents[number] = None,
            _ => {}
        }
        if self.chain(number)[1..].contains(&number) {
            self.parents[number] = None;
        }
    }

    fn update_from(&mut self, number: usize, chain: &[usize]) {
        for &source in chain.iter().rev() {
            let source = self.ads[source].clone();
            self.ads[number].update(&source);
        }
    }

    /// The dirty names stay.
    fn clear(&mut self, number: usize) {
        self.parents[number] = None;
        with_tracking(&mut self.ads[number], false, |ad| {
            ad.chain_to(None);
            names(ad).iter().for_each(|name| _ = ad.remove(name));
        });
    }
}

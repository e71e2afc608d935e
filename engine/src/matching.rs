//! Two ads that see each other.

use std::sync::LazyLock;

use crate::ad::{Ad, attribute_value, expression_value};
use crate::eval::{Evaluator, Found, Scope, Storage, Val};
use crate::expr::Expr;
use crate::limits::Limit;
use crate::name::Key;
use crate::parse::Form;
use crate::release::{Behaviour, Release};
use crate::settings::Settings;
use crate::tree::Node;
use crate::value::{Event, Value};

/// One of the two ads of a [`Match`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The first ad given.
    Left,
    /// The second.
    Right,
}

impl Side {
    pub(crate) fn other(self) -> Side {
        if self == Side::Left { Side::Right } else { Side::Left }
    }
}

/// Two ads side by side: in each, `MY` is the ad itself and `TARGET` the other one.
///
/// ```
/// use classad::{Ad, Match, Settings, Side};
///
/// let job: Ad = "[Cpus = 2; Requirements = TARGET.Cpus >= MY.Cpus; Rank = Memory]".parse()?;
/// let slot: Ad = "[Cpus = 8; Memory = 4096; Requirements = true]".parse()?;
/// let settings = Settings::new();
/// let pair = Match::new(&job, &slot, &settings);
/// assert!(pair.is_symmetric()?);
/// assert_eq!(pair.rank(Side::Left)?, 4096.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Match<'m> {
    ads: [&'m Ad; 2],
    settings: &'m Settings,
}

/// Where an optimised ad keeps its `Requirements` as they were.
const SAVED: &str = "UnoptimizedRequirements";

/// The ad around the two, which they can see through `root` and `parent`.
static SURROUNDINGS: LazyLock<Ad> = LazyLock::new(|| surroundings(Release::DEFAULT));
/// The same for the releases that print its attributes in another order.
static HASHED_SURROUNDINGS: LazyLock<Ad> = LazyLock::new(|| {
    let hashed = Release::all().find(|release| release.has(Behaviour::HashedAttributes));
    surroundings(hashed.unwrap_or_default())
});

fn surroundings(release: Release) -> Ad {
    // A name keeps its first place when it is set again. So this has the order of libclassad's own
    // ad, although the left context is the first of the nested ones.
    let text = "[
        rightRankValue = RIGHT.rank;
        leftRankValue = LEFT.rank;
        leftMatchesRight = RIGHT.requirements;
        rightMatchesLeft = LEFT.requirements;
        symmetricMatch = RIGHT.requirements && LEFT.requirements;
        rCtx = 0; RIGHT = 0; lCtx = 0; LEFT = 0;
        lCtx = [other = .RIGHT; target = .RIGHT; my = .LEFT; ad = .LEFT];
        rCtx = [other = .LEFT; target = .LEFT; my = .RIGHT; ad = .RIGHT];
    ]";
    let mut ad = Ad::parse(text, Form::New, &Settings::new().with_release(release))
        .expect("the text above is an ad");
    for (side, name) in [(0, "LEFT"), (1, "RIGHT")] {
        let value = ad.tree.add(Node::Matched(side));
        ad.tree.add_attribute(&mut ad.table, name.as_bytes(), value);
    }
    ad
}

/// Whether a name that a matched ad lacks is found in the ads around it.
pub(crate) fn is_defined_around(key: Key<'_>) -> bool {
    let Ad { tree, table, .. } = &*SURROUNDINGS;
    [table, tree.table(0)].iter().any(|table| table.get(&tree.text, key).is_some())
}

impl Ad {
    /// The ad as the negotiator prepares it for one side of a [`Match`], in which the job is on the
    /// left. A slot's `NegotiatorRequirements` replaces its `Requirements`, and those are flattened.
    /// That can change a verdict.
    ///
    /// ```
    /// use classad::{Ad, Settings, Side};
    ///
    /// let job: Ad = "[Wanted = 2 * 1024; Requirements = TARGET.Memory >= Wanted]".parse()?;
    /// let job = job.for_negotiation(Side::Left, &Settings::new())?;
    /// assert_eq!(job.get("Requirements").unwrap().to_string(), ".RIGHT.Memory >= 2048");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn for_negotiation(&self, side: Side, settings: &Settings) -> Result<Ad, Limit> {
        let mut ad = self.clone();
        if let Some(own) = self.get("NegotiatorRequirements").filter(|_| side == Side::Right) {
            ad.insert("Requirements", &own);
        }
        let is_in_the_way = |name: &&str| ad.contains(name);
        let is_refused = ["my", "target", "other", SAVED].iter().any(is_in_the_way);
        let Some(written) = ad.get("Requirements").filter(|_| !is_refused) else { return Ok(ad) };
        let other: Expr =
            if side == Side::Left { ".RIGHT" } else { ".LEFT" }.parse().expect("both are names");
        let mut aliased = ad.clone();
        ["target", "other"].iter().for_each(|alias| aliased.insert(alias, &other));
        if let Some(flat) = aliased.simplify(&written, true, settings)? {
            ad.insert(SAVED, &written);
            ad.insert("Requirements", &flat);
        }
        Ok(ad)
    }
}

impl<'m> Match<'m> {
    /// Pairs two ads. This costs nothing: the ads are neither copied nor changed.
    pub fn new(left: &'m Ad, right: &'m Ad, settings: &'m Settings) -> Self {
        Match { ads: [left, right], settings }
    }

    /// Whether each ad's `Requirements` accepts the other.
    pub fn is_symmetric(&self) -> Result<bool, Limit> {
        Ok(self.accepts(Side::Right)? && self.accepts(Side::Left)?)
    }

    /// Whether this side's `Requirements` is true or a number other than zero.
    pub fn accepts(&self, side: Side) -> Result<bool, Limit> {
        self.within(side, |evaluator, scope| {
            let Some((owner, id)) = scope.lookup(Key::new(b"Requirements")) else {
                return Ok(false);
            };
            let value =
                evaluator.request(scope, |this| this.follow(Found::Attribute(scope, owner, id)))?;
            Ok(value.and_then(|value| value.truth()) == Some(true))
        })
    }

    /// How much this side likes the other: its `Rank`, or zero if that is no number.
    pub fn rank(&self, side: Side) -> Result<f64, Limit> {
        self.within(side, |evaluator, scope| {
            let Some((owner, id)) = scope.lookup(Key::new(b"Rank")) else { return Ok(0.0) };
            // A list or an ad is not looked into, however large it is.
            Ok(match evaluator.request(scope, |this| this.eval(owner.site(), id))? {
                Some(Val::Boolean(truth)) => truth.into(),
                Some(Val::Integer(integer)) => integer as f64,
                Some(Val::Real(real)) => real,
                _ => 0.0,
            })
        })
    }

    /// As [`Ad::evaluate`], with the other ad in view.
    pub fn evaluate(&self, side: Side, name: impl AsRef<[u8]>) -> Result<Value, Limit> {
        self.within(side, |evaluator, scope| attribute_value(evaluator, scope, name.as_ref()))
    }

    /// As [`Ad::evaluate_expr`], with the other ad in view.
    ///
    /// ```
    /// use classad::{Ad, Match, Settings, Side, Value};
    ///
    /// let (job, slot): (Ad, Ad) = ("[Wanted = 3]".parse()?, "[Cpus = 8]".parse()?);
    /// let spare = "TARGET.Cpus - Wanted".parse()?;
    /// let value = Match::new(&job, &slot, &Settings::new()).evaluate_expr(Side::Left, &spare)?;
    /// assert_eq!(value, Value::Integer(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn evaluate_expr(&self, side: Side, expr: &Expr) -> Result<Value, Limit> {
        self.within_for(side, expr, expression_value)
    }

    /// As [`Ad::walk`], with the other ad in view.
    pub fn walk(&self, side: Side, report: impl FnMut(Event<'_>)) -> Result<(), Limit> {
        self.within(side, |evaluator, scope| evaluator.walk_ad(scope, report))
    }

    fn within<T>(
        &self,
        side: Side,
        ask: impl for<'a> FnOnce(&mut Evaluator<'a>, &'a Scope<'a>) -> T,
    ) -> T {
        self.within_for(side, &(), |evaluator, scope, ()| ask(evaluator, scope))
    }

    /// As `within`, for a question whose answer borrows from `subject`.
    #[inline(always)]
    pub(crate) fn within_for<S, T>(
        &self,
        side: Side,
        subject: &S,
        ask: impl for<'a> FnOnce(&mut Evaluator<'a>, &'a Scope<'a>, &'a S) -> T,
    ) -> T {
        let storage = Storage::default();
        let is_hashed = self.settings.has(Behaviour::HashedAttributes);
        let surroundings =
            if is_hashed { &HASHED_SURROUNDINGS } else { &SURROUNDINGS }.scope(&storage);
        let tree = surroundings.tree;
        let contexts = [0, 1].map(|side| Scope::new(tree, tree.table(side), Some(&surroundings)));
        let [left, right] = [0, 1].map(|side| Scope {
            parent: Some(&contexts[side]),
            fallback: self.settings.compatible().then_some(1 - side as u8),
            ..self.ads[side].scope(&storage)
        });
        let mut evaluator = Evaluator::new(self.settings, &storage);
        evaluator.matched = Some([&left, &right]);
        ask(&mut evaluator, if side == Side::Left { &left } else { &right }, subject)
    }
}

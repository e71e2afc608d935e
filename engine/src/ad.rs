//! An ad, and everything that can be asked of one alone.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::edit::Dirty;
use crate::error::{InvalidName, ParseError};
use crate::eval::{Element, Evaluator, Scope, Site, Stop, Storage};
use crate::expr::{Expr, before_nul};
use crate::limits::Limit;
use crate::name::Key;
use crate::parse::{self, Form};
use crate::print::{self, PrintError};
use crate::same::{Likeness, same_ads};
use crate::settings::Settings;
use crate::table::Table;
use crate::tree::Tree;
use crate::value::{Event, Value};
use crate::view::ExprView;

/// A set of named expressions. Names ignore ASCII case. It displays in the new syntax.
///
/// ```
/// use classad::{Ad, Expr, Form, Settings, Value};
///
/// let settings = Settings::new();
/// let mut job = Ad::parse("Cpus = 2\nMemory = 1024 * Cpus\n", Form::Long, &settings)?;
/// job.insert("cpus", &Expr::from(4));
/// assert_eq!(job.evaluate("Memory", &settings)?, Value::Integer(4096));
/// assert_eq!(job.to_string(), "[ Cpus = 4; Memory = 1024 * Cpus ]");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Ad {
    pub(crate) tree: Tree,
    pub(crate) table: Table,
    /// Bytes added to the tree since it was last compacted, which drops replaced expressions.
    added: usize,
    pub(crate) chained: Option<Arc<Ad>>,
    pub(crate) dirty: Dirty,
}

/// Which names [`Ad::references`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum References {
    /// Those that the ad defines.
    Internal,
    /// Those that it does not. `TARGET.Memory` reports `TARGET`.
    External,
    /// As `External`, but `TARGET.Memory` is reported whole.
    ExternalInFull,
}

impl Ad {
    /// An ad with no attributes.
    pub fn new() -> Ad {
        Ad::default()
    }

    /// Parses exactly one ad. For a file of ads, see [`Reader`](crate::Reader).
    pub fn parse(
        text: impl AsRef<[u8]>,
        form: Form,
        settings: &Settings,
    ) -> Result<Ad, ParseError> {
        let text = text.as_ref();
        let (tree, table) =
            parse::ad(text, form, settings).map_err(|fault| ParseError::new(text, fault))?;
        Ok(Ad { tree, table, ..Ad::default() })
    }

    /// Writes the ad so that it reads back with the same meaning. See [`PrintError`] for what can fail.
    pub fn print(&self, form: Form) -> Result<Vec<u8>, PrintError> {
        print::ad(&self.tree, &self.table, form)
    }

    /// As libclassad copies an ad. Unlike a clone, that may change the order of its attributes.
    #[doc(hidden)]
    pub fn copy(&self) -> Ad {
        let mut tree = Tree::default();
        let table = tree.import_copy_of_table(&self.tree, &self.table);
        Ad { tree, table, added: 0, chained: self.chained.clone(), dirty: self.dirty.clone() }
    }

    /// The number of attributes.
    pub fn len(&self) -> usize {
        self.table.attributes.len()
    }

    /// Whether there are no attributes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The attributes' names, in the order written.
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.table.attributes.iter().map(|attribute| self.tree.bytes(attribute.name.span))
    }

    /// The attributes' names and expressions, in the order written.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], ExprView<'_>)> {
        self.tree.views(&self.table)
    }

    /// Whether the ad has or inherits the attribute.
    pub fn contains(&self, name: impl AsRef<[u8]>) -> bool {
        self.find(Key::new(name.as_ref())).is_some()
    }

    /// A copy of an attribute's expression.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<Expr> {
        self.find(Key::new(name.as_ref())).map(|(tree, id)| ExprView { tree, id }.into())
    }

    /// Sets an attribute, unless the name is empty or holds a zero byte.
    ///
    /// ```
    /// let mut job = classad::Ad::new();
    /// job.try_insert("Owner", "alice")?;
    /// assert_eq!(job.to_string(), r#"[ Owner = "alice" ]"#);
    /// assert!(job.try_insert("", 1).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_insert(
        &mut self,
        name: impl AsRef<[u8]>,
        value: impl Into<Expr>,
    ) -> Result<(), InvalidName> {
        match name.as_ref() {
            [] => Err(InvalidName::Empty),
            name if name.contains(&0) => Err(InvalidName::ZeroByte),
            name => {
                self.insert(name, &value.into());
                Ok(())
            }
        }
    }

    /// Sets an attribute. As in C, the name ends at a zero byte.
    ///
    /// # Panics
    ///
    /// If the name is empty. [`Ad::try_insert`] gives an error instead.
    pub fn insert(&mut self, name: impl AsRef<[u8]>, value: &Expr) {
        let name = before_nul(name.as_ref());
        assert!(!name.is_empty(), "an attribute's name cannot be empty");
        self.mark_dirty(name);
        let before = self.tree.size();
        let value = self.tree.import(&value.tree, value.root);
        self.tree.add_attribute(&mut self.table, name, value);
        self.added += self.tree.size() - before;
        if self.added * 2 > self.tree.size() {
            let mut tree = Tree::default();
            let table = tree.import_table(&self.tree, &self.table, 0);
            (self.tree, self.table, self.added) = (tree, table, 0);
        }
    }

    /// Removes an attribute and returns its expression. One that would still be inherited is set to
    /// `undefined`.
    pub fn remove(&mut self, name: impl AsRef<[u8]>) -> Option<Expr> {
        let name = name.as_ref();
        let removed = self.get(name)?;
        self.table.remove(&self.tree.text, Key::new(name));
        if self.get(name).is_some() {
            self.insert(name, &Expr::undefined());
        }
        Some(removed)
    }

    #[inline]
    pub(crate) fn scope<'a>(&'a self, storage: &'a Storage) -> Scope<'a> {
        let chained = self.chained.as_ref().map(|parent| storage.keep(parent.scope(storage)));
        Scope { chained, ..Scope::new(&self.tree, &self.table, None) }
    }

    /// An attribute's value, which is `undefined` if there is no such attribute.
    pub fn evaluate(&self, name: impl AsRef<[u8]>, settings: &Settings) -> Result<Value, Limit> {
        let storage = Storage::default();
        attribute_value(
            &mut Evaluator::new(settings, &storage),
            &self.scope(&storage),
            name.as_ref(),
        )
    }

    /// As libclassad's `EvaluateAttr`, whose lists and ads are copies that have lost their scope.
    #[doc(hidden)]
    pub fn evaluate_to_copy(&self, name: &[u8], settings: &Settings) -> Result<Value, Limit> {
        let storage = Storage::default();
        let scope = self.scope(&storage);
        Value::collect(|report| Evaluator::new(settings, &storage).walk_copy(&scope, name, report))
    }

    /// The value that an expression would have as an attribute of this ad.
    pub fn evaluate_expr(&self, expr: &Expr, settings: &Settings) -> Result<Value, Limit> {
        let storage = Storage::default();
        expression_value(&mut Evaluator::new(settings, &storage), &self.scope(&storage), expr)
    }

    /// The value of every attribute, as a [`Value::Ad`].
    pub fn evaluate_all(&self, settings: &Settings) -> Result<Value, Limit> {
        Value::collect(|report| self.walk(settings, report))
    }

    /// As [`Ad::evaluate_all`], but reports the value piece by piece and builds nothing.
    pub fn walk(&self, settings: &Settings, report: impl FnMut(Event<'_>)) -> Result<(), Limit> {
        let storage = Storage::default();
        Evaluator::new(settings, &storage).walk_ad(&self.scope(&storage), report)
    }

    /// Computes what this ad knows of an expression, and leaves the rest symbolic. `None`
    /// when the evaluation aborts, as it does on a cycle. As in libclassad, an ad inside a nested
    /// ad of the result no longer sees the ads around it.
    ///
    /// ```
    /// use classad::{Ad, Settings};
    ///
    /// let job: Ad = "[RequestMemory = 2 * 1024]".parse()?;
    /// let flat = job.flatten(&"TARGET.Memory >= RequestMemory".parse()?, &Settings::new())?;
    /// assert_eq!(flat.unwrap().to_string(), "TARGET.Memory >= 2048");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn flatten(&self, expr: &Expr, settings: &Settings) -> Result<Option<Expr>, Limit> {
        self.inspect(expr, settings, |evaluator, site| {
            evaluator.flatten(site, expr.root).map(|(tree, root)| Expr { tree, root })
        })
    }

    /// As [`Ad::flatten`], but an attribute whose value is not known is replaced by what is left of
    /// its expression.
    pub fn flatten_and_inline(
        &self,
        expr: &Expr,
        settings: &Settings,
    ) -> Result<Option<Expr>, Limit> {
        self.inspect(expr, settings, |evaluator, site| {
            evaluator.inlining = true;
            evaluator.flatten(site, expr.root).map(|(tree, root)| Expr { tree, root })
        })
    }

    /// What the negotiator would put in an expression's place. `None` if it would stay.
    #[doc(hidden)]
    pub fn simplify(
        &self,
        expr: &Expr,
        inline: bool,
        settings: &Settings,
    ) -> Result<Option<Expr>, Limit> {
        self.inspect(expr, settings, |evaluator, site| {
            evaluator.inlining = inline;
            evaluator.simplify(site, expr.root).map(|(tree, root)| Expr { tree, root })
        })
    }

    /// The names that an expression depends on, directly or through this ad's attributes,
    /// sorted without regard to case. `None` on a cycle, or a selection from a scalar.
    ///
    /// ```
    /// use classad::{Ad, References, Settings};
    ///
    /// let job: Ad = "[Wanted = RequestDisk + Slack; Slack = 10]".parse()?;
    /// let names = job.references(&"Wanted".parse()?, References::External, &Settings::new())?;
    /// assert_eq!(names.unwrap(), [b"RequestDisk"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn references(
        &self,
        expr: &Expr,
        which: References,
        settings: &Settings,
    ) -> Result<Option<Vec<Vec<u8>>>, Limit> {
        self.inspect(expr, settings, |evaluator, site| {
            let of = Element::Written(site, expr.root);
            let names = match which {
                References::Internal => evaluator.internal_references(of),
                _ => evaluator.external_references(of, which == References::ExternalInFull),
            };
            Ok(names?.into_sorted())
        })
    }

    fn inspect<T>(
        &self,
        expr: &Expr,
        settings: &Settings,
        inspect: impl for<'a> FnOnce(&mut Evaluator<'a>, Site<'a>) -> Result<T, Stop>,
    ) -> Result<Option<T>, Limit> {
        let storage = Storage::default();
        let scope = self.scope(&storage);
        let site = Site { tree: &expr.tree, home: Some(&scope) };
        Evaluator::new(settings, &storage).request(&scope, |evaluator| inspect(evaluator, site))
    }
}

pub(crate) fn attribute_value<'a>(
    evaluator: &mut Evaluator<'a>,
    scope: &'a Scope<'a>,
    name: &[u8],
) -> Result<Value, Limit> {
    let Some((owner, id)) = scope.lookup(Key::new(name)) else { return Ok(Value::Undefined) };
    Value::collect(|report| evaluator.walk_expression(scope, (owner.site(), id), report))
}

pub(crate) fn expression_value<'a>(
    evaluator: &mut Evaluator<'a>,
    scope: &'a Scope<'a>,
    expr: &'a Expr,
) -> Result<Value, Limit> {
    let site = Site { tree: &expr.tree, home: Some(scope) };
    Value::collect(|report| evaluator.walk_expression(scope, (site, expr.root), report))
}

/// Whether both have equal [expressions](Expr) under the same names, in any order, and are chained
/// to equal ads. Dirty flags do not count.
impl PartialEq for Ad {
    fn eq(&self, other: &Ad) -> bool {
        let is_equal = |(a, b): (&Ad, &Ad)| {
            same_ads((&a.tree, &a.table), (&b.tree, &b.table), Likeness::Equal, 0)
        };
        self.chain().count() == other.chain().count()
            && self.chain().zip(other.chain()).all(is_equal)
    }
}

impl Eq for Ad {}

/// Parses the new syntax with the default settings.
impl FromStr for Ad {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Ad, ParseError> {
        Ad::parse(text, Form::New, &Settings::new())
    }
}

impl fmt::Display for Ad {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.print(Form::New).map_err(|_| fmt::Error)?))
    }
}

impl fmt::Debug for Ad {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}

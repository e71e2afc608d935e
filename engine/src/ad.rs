//! An ad, and everything that can be asked of one alone.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::edit::Dirty;
use crate::error::ParseError;
use crate::eval::{Element, Evaluator, Scope, Site, Stop, Storage};
use crate::expr::{Expr, before_nul};
use crate::limits::Limit;
use crate::name::Key;
use crate::parse::{self, Form};
use crate::print::{self, PrintError};
use crate::settings::Settings;
use crate::table::Table;
use crate::tree::{NodeId, Tree};
use crate::value::{Event, Value};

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

    /// Writes the ad so that it reads back with the same meaning. Only the long form can fail.
    pub fn print(&self, form: Form) -> Result<Vec<u8>, PrintError> {
        print::ad(&self.tree, &self.table, form)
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

    /// A copy of an attribute's expression.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<Expr> {
        let key = Key::new(name.as_ref());
        self.chain().find_map(|ad| Some(ad.copy_of(ad.table.get(&ad.tree.text, key)?)))
    }

    /// Sets an attribute. As in C, the name ends at a zero byte.
    ///
    /// # Panics
    ///
    /// If the name is empty.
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

    pub(crate) fn copy_of(&self, id: NodeId) -> Expr {
        let mut tree = Tree::default();
        Expr { root: tree.import(&self.tree, id), tree }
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
        let scope = self.scope(&storage);
        let site = Site { tree: &expr.tree, home: Some(&scope) };
        Value::collect(|report| {
            Evaluator::new(settings, &storage).walk_expression(&scope, (site, expr.root), report)
        })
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
    /// when the evaluation aborts, as it does on a cycle.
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

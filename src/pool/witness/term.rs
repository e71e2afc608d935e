//! An expression in the shape in which the search works on it: each part can be evaluated by itself, and
//! two spellings of one thing have the same text.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use classad::{Ad, Expr, Settings, Value};

/// The other ad of a match is an attribute of this name, so that one ad holds all the values.
pub const TARGET: &str = "TARGET";
/// The clock is an attribute of this name. Where it has no value, our engine gives the present.
pub const CLOCK: &str = "CurrentTime";
pub const COMPARISONS: [&str; 8] = ["<", "<=", ">", ">=", "==", "!=", "is", "isnt"];
/// They evaluate their first argument in each ad of their second.
pub const IN_EACH_AD: [&str; 2] = ["countmatches", "evalineachcontext"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Field(String),
    Item(usize),
}

/// An attribute, or a part of one, such as `GPUs[0].Capability`. It starts with a field.
pub type Variable = Vec<Step>;

#[derive(Clone, Debug)]
pub enum Head {
    Constant(Value),
    Variable(Variable),
    /// `&&` and `||` have any number of operands. `?:` has two or three, and `[]` and `{}` are as written.
    Operator(String),
    /// In lower case.
    Call(String),
    Select(String),
    /// With the names of its attributes.
    Ad(Vec<String>),
}

#[derive(Debug)]
pub struct Term {
    pub head: Head,
    pub operands: Vec<Rc<Term>>,
    pub text: String,
    /// `None` if it is past a limit of our engine.
    code: Option<Expr>,
    pub variables: Vec<Variable>,
}

fn text_of(head: &Head, operands: &[Rc<Term>]) -> String {
    let texts: Vec<_> = operands.iter().map(|operand| &*operand.text).collect();
    match (head, &texts[..]) {
        (Head::Constant(value), _) if value.as_f64().is_some_and(f64::is_sign_negative) => {
            format!("({value})")
        }
        (Head::Constant(value), _) => value.to_string(),
        (Head::Variable(steps), _) => {
            let step = |step: &Step| match step {
                Step::Field(name) => format!(".{name}"),
                Step::Item(index) => format!("[{index}]"),
            };
            steps.iter().map(step).collect::<String>().split_off(1)
        }
        (Head::Call(name), _) => format!("{name}({})", texts.join(", ")),
        (Head::Select(name), _) => format!("({}).{name}", texts.concat()),
        (Head::Ad(names), _) => {
            format!(
                "[{}]",
                names
                    .iter()
                    .zip(texts)
                    .map(|(name, text)| format!("{name} = {text}; "))
                    .collect::<String>()
            )
        }
        (Head::Operator(symbol), _) if symbol == "{}" => format!("{{{}}}", texts.join(", ")),
        (Head::Operator(symbol), [list, index]) if symbol == "[]" => format!("({list})[{index}]"),
        (Head::Operator(symbol), [test, then, other]) if symbol == "?:" => {
            format!("({test} ? {then} : {other})")
        }
        (Head::Operator(symbol), [only]) => format!("({symbol}{only})"),
        (Head::Operator(symbol), _) => format!("({})", texts.join(&format!(" {symbol} "))),
    }
}

impl Term {
    pub fn new(head: Head, operands: Vec<Rc<Term>>) -> Rc<Term> {
        let text = text_of(&head, &operands);
        let mut variables: Vec<_> =
            operands.iter().flat_map(|operand| operand.variables.clone()).collect();
        let code = match &head {
            Head::Constant(value) => Some(value.into()),
            _ => Expr::parse(&text, &Settings::new()).ok(),
        };
        if let Head::Variable(variable) = &head {
            variables.push(variable.clone());
        }
        variables.sort();
        variables.dedup();
        Rc::new(Term { head, operands, text, code, variables })
    }

    pub fn constant(value: impl Into<Value>) -> Rc<Term> {
        Term::new(Head::Constant(value.into()), Vec::new())
    }

    pub fn variable(steps: Variable) -> Rc<Term> {
        Term::new(Head::Variable(steps), Vec::new())
    }

    pub fn value(&self, ad: &Ad, settings: &Settings) -> Value {
        self.code
            .as_ref()
            .and_then(|code| ad.evaluate_expr(code, settings).ok())
            .unwrap_or(Value::Error)
    }

    /// Of its operator or function. `ifThenElse` counts as `?:`.
    pub fn name(&self) -> &str {
        match &self.head {
            Head::Call(name) if name == "ifthenelse" && self.operands.len() == 3 => "?:",
            Head::Operator(name) | Head::Call(name) => name,
            _ => "",
        }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Head::Constant(value) = &self.head { Some(value) } else { None }
    }

    /// For `&&` and `||`, the value of an operand that leaves the result to the others.
    pub fn neutral(&self) -> Option<bool> {
        ["||", "&&"].iter().position(|symbol| self.name() == *symbol).map(|at| at == 1)
    }

    /// Whether its value is true, false, undefined or error.
    pub fn is_predicate(&self) -> bool {
        let name = self.name();
        let is_test = ["is", "version", "regexp", "stringlistsintersect", "stringlistsubsetmatch"]
            .iter()
            .any(|start| name.starts_with(start))
            && !["regexps", "versioncmp"].contains(&name);
        let tests_a_list = name.ends_with("member") || name.ends_with("compare");
        matches!(name, "&&" | "||" | "!") || COMPARISONS.contains(&name) || is_test || tests_a_list
    }

    /// Itself, and all that is in it.
    pub fn parts(self: &Rc<Term>) -> Vec<Rc<Term>> {
        let (mut all, mut done) = (vec![self.clone()], 0);
        while let Some(part) = all.get(done).cloned() {
            all.extend(part.operands.iter().cloned());
            done += 1;
        }
        all
    }
}

/// Makes terms of the trees that an engine shows.
pub struct Reader<'r> {
    settings: &'r Settings,
    /// By its lower case, the first spelling of each name.
    spellings: HashMap<String, String>,
    /// The names that are written with `MY.` or `TARGET.` somewhere. Without, they may be in either ad.
    scoped: HashSet<String>,
}

fn label_and_operands(tree: &Value) -> Option<(&str, &[Value])> {
    let (label, operands) = tree.as_list()?.split_first()?;
    Some((label.as_str()?, operands))
}

/// For `MY` and `TARGET`, whether it is the other ad.
fn scope_of(tree: &Value) -> Option<bool> {
    match label_and_operands(tree)
        .map(|(label, operands)| (label.to_ascii_lowercase(), operands.len()))?
    {
        (label, 0) if label == "my" || label == "self" => Some(false),
        (label, 0) if label == "target" || label == "other" => Some(true),
        _ => None,
    }
}

impl Reader<'_> {
    pub fn both(trees: [&Value; 2], settings: &Settings) -> [Rc<Term>; 2] {
        let mut reader = Reader { settings, spellings: HashMap::new(), scoped: HashSet::new() };
        let mut waiting = trees.to_vec();
        while let Some(tree) = waiting.pop() {
            let Some((label, operands)) = label_and_operands(tree) else { continue };
            let is_scoped = operands.first().and_then(scope_of).is_some();
            reader
                .scoped
                .extend(label.strip_prefix('.').filter(|_| is_scoped).map(str::to_ascii_lowercase));
            waiting.extend(operands);
        }
        trees.map(|tree| reader.term(tree, &[]))
    }

    fn field(&mut self, name: &str) -> Step {
        Step::Field(self.spellings.entry(name.to_ascii_lowercase()).or_insert(name.into()).clone())
    }

    /// `home` is the ad in which a bare name is looked for.
    fn term(&mut self, tree: &Value, home: &[Step]) -> Rc<Term> {
        if let Value::Ad(attributes) = tree {
            let names = attributes
                .iter()
                .map(|(name, _)| String::from_utf8_lossy(name).into_owned())
                .collect();
            return Term::new(
                Head::Ad(names),
                attributes.iter().map(|(_, value)| self.term(value, home)).collect(),
            );
        }
        let Some((label, operands)) = label_and_operands(tree) else {
            return Term::constant(tree.clone());
        };
        let (lower, target) = (label.to_ascii_lowercase(), Step::Field(TARGET.into()));
        match (lower.strip_suffix("()"), label.strip_prefix('.'), operands) {
            (.., []) if lower == "currenttime" || lower == "time()" => {
                Term::variable(vec![Step::Field(CLOCK.into())])
            }
            (Some(name), _, [each, ads]) if IN_EACH_AD.contains(&name) => {
                let ads = self.term(ads, home);
                let first = if let Head::Variable(list) = &ads.head {
                    [list, &[Step::Item(0)][..]].concat()
                } else {
                    home.into()
                };
                Term::new(Head::Call(name.into()), vec![self.term(each, &first), ads])
            }
            (Some(name), ..) => Term::new(
                Head::Call(name.into()),
                operands.iter().map(|own| self.term(own, home)).collect(),
            ),
            (_, Some(name), []) => Term::variable(vec![self.field(name)]),
            (_, Some(name), [base]) => match (scope_of(base), self.field(name)) {
                (Some(false), field) => Term::variable([home, &[field]].concat()),
                (_, field) => within(self.term(base, home), field),
            },
            _ if scope_of(tree) == Some(true) => Term::variable(vec![target]),
            (.., []) if label != "{}" => {
                let own = Term::variable([home, &[self.field(label)]].concat());
                let either = vec![own.clone(), Term::variable(vec![target, self.field(label)])];
                if home.is_empty() && self.scoped.contains(&lower) {
                    Term::new(Head::Operator("?:".into()), either)
                } else {
                    own
                }
            }
            _ => {
                let operands = operands.iter().map(|own| self.term(own, home)).collect();
                self.folded(label, operands)
            }
        }
    }

    fn folded(&mut self, symbol: &str, mut operands: Vec<Rc<Term>>) -> Rc<Term> {
        match (symbol, operands.get(1).and_then(|index| index.as_constant())) {
            ("[]", Some(Value::Integer(index @ 0..=16))) => {
                return within(operands[0].clone(), Step::Item(*index as usize));
            }
            ("[]", Some(name @ Value::String(_)))
                if name
                    .as_str()
                    .is_some_and(|name| crate::syntax::is_plain_name(name.as_bytes())) =>
            {
                return within(operands[0].clone(), self.field(name.as_str().unwrap_or_default()));
            }
            ("&&" | "||", _) => operands = chain(symbol, operands),
            _ => {}
        }
        if let ("&&" | "||", [only]) = (symbol, &operands[..]) {
            return only.clone();
        }
        let term = Term::new(Head::Operator(symbol.into()), operands);
        match symbol != "{}" && term.operands.iter().all(|operand| operand.as_constant().is_some())
        {
            true => Term::constant(term.value(&Ad::new(), self.settings)),
            false => term,
        }
    }
}

fn within(base: Rc<Term>, step: Step) -> Rc<Term> {
    match (&base.head, step) {
        (Head::Variable(steps), step) => Term::variable([steps, &[step][..]].concat()),
        (_, Step::Field(name)) => Term::new(Head::Select(name), vec![base]),
        (_, Step::Item(index)) => {
            Term::new(Head::Operator("[]".into()), vec![base, Term::constant(index as i64)])
        }
    }
}

/// The operands of a whole chain of `&&` or `||`, less those that cannot matter. One is left alone only if it is
/// a truth value already, since the operator would make one of a number.
fn chain(symbol: &str, operands: Vec<Rc<Term>>) -> Vec<Rc<Term>> {
    let (neutral, mut seen) = (symbol == "&&", HashSet::new());
    let spread =
        |own: Rc<Term>| if own.name() == symbol { own.operands.clone() } else { vec![own] };
    let mut all: Vec<_> = operands.into_iter().flat_map(spread).collect();
    let truth = |own: &Rc<Term>| own.as_constant().and_then(Value::as_bool);
    all.retain(|own| truth(own) != Some(neutral) && seen.insert(own.text.clone()));
    all.truncate(
        all.iter().position(|own| truth(own).is_some()).map_or(usize::MAX, |decisive| decisive + 1),
    );
    match &all[..] {
        [] => all.push(Term::constant(neutral)),
        [only] if !only.is_predicate() => all.push(Term::constant(neutral)),
        _ => {}
    }
    all
}

//! Finds the construct that a reduced program's difference hangs on: the innermost one that
//! cannot be replaced, neither by its value nor by another construct that gives such a value.

use anyhow::Result;

use super::Experiment;
use super::holes::{binary_holes, hole, sort_at};
use crate::checks::Class;
use crate::model::Op;
use crate::syntax::Prober;
use crate::syntax::{
    ANY_FUNCTION, ANY_OPERATOR, ANY_PROGRAM, Hole, Kind, Node, NodePath, Shape, are_related,
    construct, name_key, parse_expression, relatives,
};

/// Ways to compute values that differ from the same values written out. Equal encodings do not
/// prove equal operands: `split("a")` and `{"a"}` are different kinds of list.
const COMPUTED: [(&str, [&str; 2]); 2] = [
    ("computed list", ["split(\"a b\")", "splitUserName(\"a\")"]),
    ("computed ad", ["splitTime(0)", "eval(\"[]\")"]),
];
/// Uses of an operand that have nothing to do with one another.
const CONTEXTS: [&str; 12] = [
    "isError(_)",
    "isUndefined(_)",
    "size(_)",
    "int(_)",
    "toLower(_)",
    "ifThenElse(true,_,0)",
    "_+0",
    "_<0",
    "_ is 0",
    "_&&true",
    "~_",
    "_?:0",
];
/// An operand that differs in this many of them is itself what the engines disagree on.
const MANY_CONTEXTS: usize = 5;
const UNRELATED_FUNCTIONS: [&str; 8] =
    ["isList", "size", "floor", "strcat", "pow", "sum", "strcmp", "ifThenElse"];
const UNRELATED_OPERATORS: [&str; 8] = ["+", "*", "<", "==", "&&", "||", "&", "<<"];
/// The plainest uses of all functions and of all operators. Each has a proper value, since a fault
/// that turns everything into `error` does not show where the answer is `error` anyway.
const PLAINEST: [(Kind, &str, [&str; 8]); 2] = [
    (
        Kind::Call,
        ANY_FUNCTION,
        [
            "isList(1)",
            "size({1})",
            "floor(1)",
            "strcat(1)",
            "pow(1,1)",
            "sum({1})",
            "strcmp(1,2)",
            "ifThenElse(1,1,1)",
        ],
    ),
    (Kind::Binary, ANY_OPERATOR, ["1+1", "2*2", "1<2", "1==1", "1&&1", "0||1", "1&1", "1<<1"]),
];
/// If this many of those differ, the fault is in what they all share.
const NEARLY_ALL: usize = 6;
/// A pattern names no more operands than any function with fixed arguments has.
const MOST_OPERANDS: usize = 4;

pub fn shape(experiment: &mut Experiment<'_, '_>) -> Result<Shape> {
    let tree = experiment.tree;
    let attributes = tree.paths().into_iter().filter(|path| path.len() == 2);
    let weight = |path: &NodePath| {
        let (node, key) = (tree.at(path), name_key(&tree.at(path).text));
        let is_used = tree.any(&|other| other.kind == Kind::Name && name_key(&other.text) == key);
        (!is_used, !node.is_constant(), node.size(), node.text.len())
    };
    let Some(attribute) = attributes.max_by_key(weight) else {
        return Ok(Shape {
            construct: ANY_PROGRAM.into(),
            also: Vec::new(),
            within: None,
            operands: Vec::new(),
        });
    };
    let top = [&attribute[..], &[0]].concat();
    if let Some(shape) = whole_kind(experiment, &top)? {
        return Ok(shape);
    }
    // Reduction renames an attribute unless its name matters.
    let is_by_name = tree.at(&attribute).is_constant() && tree.at(&attribute).text.len() > 1;
    let mut path = if is_by_name { attribute } else { innermost(experiment, top.clone())? };
    let mut operands = holes(experiment, &path)?;
    while let Some(operand) = operand_at_fault(experiment, &path, &operands)? {
        operands = holes(experiment, &operand)?;
        path = operand;
    }
    let node = tree.at(&path);
    let others: Vec<_> = relatives(node).collect();
    let staying =
        others.iter().zip(experiment.stays_with(&path, &others)?).filter(|(_, stays)| *stays);
    Ok(Shape {
        also: staying.map(|(other, _)| construct(other)).collect(),
        construct: any_construct(experiment, &path)?.map_or_else(|| construct(node), Into::into),
        within: (path != top && path.len() > 2).then(|| construct(tree.at(&top))),
        operands,
    })
}

/// A shape for every call or every operator, if the program has one and nearly all of them differ.
fn whole_kind(experiment: &mut Experiment<'_, '_>, top: &[usize]) -> Result<Option<Shape>> {
    let (tree, class) = (experiment.tree, experiment.goal.class());
    // A crash has a stack or a shape of its own to be told by.
    if class != Some(Class::Value) {
        return Ok(None);
    }
    for (kind, construct, uses) in PLAINEST {
        if !tree.at(top).any(&|node| node.kind == kind) {
            continue;
        }
        let found = experiment.compare(uses.map(|text| tree.replaced(top, parsed(text))))?;
        if found.iter().filter(|found| found.class() == class).count() >= NEARLY_ALL {
            let hole = Hole { own: "one".into(), any: true, ..Hole::default() };
            let operands = vec![hole; if kind == Kind::Binary { 2 } else { 1 }];
            let construct = construct.into();
            return Ok(Some(Shape { construct, also: Vec::new(), within: None, operands }));
        }
    }
    Ok(None)
}

fn innermost(experiment: &mut Experiment<'_, '_>, path: NodePath) -> Result<NodePath> {
    let node = experiment.tree.at(&path);
    for inner in computations_under(experiment.tree, &path) {
        if node.is_container() || !is_interchangeable(experiment, &inner)? {
            return innermost(experiment, inner);
        }
    }
    if node.kind == Kind::Group {
        innermost(experiment, [&path[..], &[0]].concat())
    } else {
        Ok(path)
    }
}

/// Where an operand is, or for a name that reduction could not inline, where its expression is.
fn operand_path(tree: &Node, path: &[usize], index: usize) -> NodePath {
    let (operand, attributes) = (&tree.at(path).children[index], tree.children[path[0]].keyed());
    let mut keys = attributes.map(|(key, _)| key);
    let defined = keys.position(|key| operand.kind == Kind::Name && key == name_key(&operand.text));
    match defined.filter(|_| !tree.may_have_cycle()) {
        Some(attribute) => vec![path[0], attribute, 0],
        None => [path, &[index]].concat(),
    }
}

/// The operators and calls among a node's operands, and inside the lists and ads among them.
fn computations_under(tree: &Node, path: &[usize]) -> Vec<NodePath> {
    let each = (0..tree.at(path).children.len()).flat_map(|index| {
        let path = operand_path(tree, path, index);
        let operand = tree.at(&path);
        match operand.kind {
            _ if operand.is_container() => computations_under(tree, &path),
            Kind::Name => Vec::new(),
            _ => Vec::from_iter((!operand.is_constant()).then_some(path)),
        }
    });
    each.collect()
}

/// Whether another construct that computes the same sort of value does as well.
fn is_interchangeable(experiment: &mut Experiment<'_, '_>, path: &[usize]) -> Result<bool> {
    let (sort, own) = (sort_at(experiment, path), construct(experiment.tree.at(path)));
    // An evaluation that aborts is encoded as `error` is, and only `isError` tells them apart.
    if sort == "failed expression"
        && matches!(experiment.program.settings.op, Op::Evaluate | Op::Match)
    {
        let (tree, settings) = (experiment.tree, &experiment.program.settings);
        let test = Node::new(Kind::Call, "isError", [tree.at(path).clone()]);
        let probe = Prober::new(tree, settings).in_place(path, test).tree;
        return Ok(!experiment.goal.results.has_crash() && experiment.compare([probe])?[0].agrees());
    }
    let samples = COMPUTED.iter().filter(|(name, _)| *name == sort).flat_map(|(_, texts)| texts);
    let others = samples.map(|text| parsed(text)).filter(|other| construct(other) != own);
    Ok(experiment.stays_with(path, &others.collect::<Vec<_>>())?.contains(&true))
}

fn parsed(text: &str) -> Node {
    parse_expression(text.as_bytes()).expect("the tables hold expressions")
}

fn holes(experiment: &mut Experiment<'_, '_>, path: &[usize]) -> Result<Vec<Hole>> {
    let node = experiment.tree.at(path);
    match node.kind {
        Kind::Literal => Ok(vec![hole(experiment, path)?]),
        Kind::Ad => Ok(Vec::new()),
        Kind::Binary => {
            binary_holes(experiment, [0, 1].map(|index| operand_path(experiment.tree, path, index)))
        }
        _ => (0..node.children.len().min(MOST_OPERANDS))
            .map(|index| hole(experiment, &operand_path(experiment.tree, path, index)))
            .collect(),
    }
}

/// The one operand that matters, if the construct around it does not.
fn operand_at_fault(
    experiment: &mut Experiment<'_, '_>,
    path: &[usize],
    operands: &[Hole],
) -> Result<Option<NodePath>> {
    let (tree, node) = (experiment.tree, experiment.tree.at(path));
    let failed = experiment.goal.class().is_some_and(|class| class.is_failure());
    for (index, hole) in operands.iter().enumerate().take(node.children.len()) {
        let inner = operand_path(tree, path, index);
        let operand = tree.at(&inner);
        if hole.any || node.kind == Kind::Attribute {
            continue;
        }
        let mut contexts = CONTEXTS.map(parsed).to_vec();
        contexts.retain(|context| !are_related(&construct(context), &construct(node)));
        for place in contexts.iter_mut().flat_map(|context| &mut context.children) {
            if place.text == b"_" {
                *place = operand.clone();
            }
        }
        let found =
            experiment.compare(contexts.into_iter().map(|context| tree.replaced(path, context)))?;
        let goal = experiment.goal;
        let count = found
            .iter()
            .filter(|found| match found.class() {
                _ if failed => found.is_like(goal),
                // A crash of the context is a bug of its own, and says nothing of a wrong value.
                class => class.is_some_and(|class| !class.is_failure()),
            })
            .count();
        if count >= MANY_CONTEXTS || is_misprinted(experiment, node, operand)? {
            return innermost(experiment, inner).map(Some);
        }
    }
    Ok(None)
}

/// Whether `string`, `unparse` or a list only shows how the operand is printed. Flattening a list
/// prints its elements, and does nothing else.
fn is_misprinted(experiment: &mut Experiment<'_, '_>, user: &Node, operand: &Node) -> Result<bool> {
    let flattening =
        experiment.program.settings.with(Op::Flatten, experiment.program.settings.form);
    let alone =
        Node::new(Kind::List, "", [operand.clone()]).alone(Op::Flatten).written(&flattening);
    Ok((user.kind == Kind::List || user.is_call_of(&["string", "unparse"]))
        && experiment.tester.differs(&alone)?)
}

/// A name for all functions or all operators, if most of them show the difference.
fn any_construct(
    experiment: &mut Experiment<'_, '_>,
    path: &[usize],
) -> Result<Option<&'static str>> {
    let node = experiment.tree.at(path);
    let (all, names) = match node.kind {
        Kind::Call => (ANY_FUNCTION, UNRELATED_FUNCTIONS),
        Kind::Binary => (ANY_OPERATOR, UNRELATED_OPERATORS),
        _ => return Ok(None),
    };
    let others = names.iter().filter(|name| name.as_bytes() != node.text);
    let others: Vec<_> = others.map(|name| Node { text: (*name).into(), ..node.clone() }).collect();
    let staying = experiment.stays_with(path, &others)?.into_iter().filter(|stays| *stays).count();
    Ok((staying * 2 > others.len()).then_some(all))
}

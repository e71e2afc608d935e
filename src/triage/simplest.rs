//! Looks for a simpler setting in which a reduced program's difference shows. If there is one,
//! the form, printer, match or `eval` that found it is incidental.

use anyhow::Result;
use bstr::ByteSlice;

use super::locate::probes;
use crate::checks::{Class, relation};
use crate::engines::value_at;
use crate::model::canon::{Tolerance, Value};
use crate::model::{Form, Op, Program, script};
use crate::syntax::Prober;
use crate::syntax::{Kind, Node, has_odd_name, markup, meaning, name_key, parse_expression};
use crate::triage::Tester;

/// The functions that the manual defines by operators, which an engine then tends to call.
const DEFINED_BY: [(&[&str], &[&str]); 5] = [
    (&["sum", "avg"], &["+", "/"]),
    (&["min", "max"], &["<", ">"]),
    (&["member"], &["=="]),
    (&["identicalmember"], &["is"]),
    (&["anycompare", "allcompare"], &["<", "<=", "==", "!=", ">", ">=", "is", "isnt"]),
];
/// Reduction leaves a function no more than this, unless the fault needs a long list.
const MOST_OPERANDS: usize = 3;

/// The same difference in a simpler setting, if there is one.
pub fn simpler(tester: &mut Tester<'_>, program: &Program) -> Result<Option<Program>> {
    let failed = tester.compare(program)?.class().is_some_and(Class::is_failure);
    let tree = meaning(program);
    let mut candidates = code_as_programs(program, tree.as_ref());
    candidates.extend(relation::changed(program));
    if let Some(tree) = &tree {
        let plain =
            if program.settings.op == Op::Edit { tree.without_edits() } else { tree.clone() };
        candidates.extend(parts_evaluated(program, &plain));
        let under = |&op: &Op| plain.fitted(op).written(&program.settings.with(op, Form::New));
        candidates.extend(program.settings.op.builds_on().iter().map(under));
        // A literal is left alone, since reduction would spell it as shortly again.
        let names =
            tree.features().into_iter().filter(|feature| !feature.construct.starts_with("literal"));
        let respelled = names.map(|feature| tree.without(&feature));
        let smaller = parts_in_parentheses(program, tree).filter(|part| part.size() < tree.size());
        let trees = smaller.chain(respelled).chain(defining_operators(tree));
        candidates.extend(trees.map(|tree| tree.written(&program.settings)));
    }
    for candidate in candidates.into_iter().filter(|candidate| candidate != program) {
        // A part that crashes alone may be one that the whole never evaluates.
        if tester.compare(&candidate)?.class().is_some_and(|class| failed || !class.is_failure()) {
            return Ok(Some(candidate));
        }
    }
    if let Some(text) = misread_text(tester, program)? {
        return Ok(Some(text));
    }
    tree.map_or(Ok(None), |tree| conversion_alone(tester, program, &tree))
}

/// Each expression evaluated alone, and each ad of a match.
fn parts_evaluated(program: &Program, tree: &Node) -> Vec<Program> {
    let (op, evaluating) = (program.settings.op, program.settings.with(Op::Evaluate, Form::New));
    let merged = tree.fitted(Op::Evaluate);
    let parts = probes(&Prober::new(&merged, &evaluating), merged.expressions());
    let is_new = |tree: &Node| op != Op::Evaluate || tree.size() < merged.size();
    let trees = parts.into_iter().map(|(_, probe)| probe.tree).chain([merged.clone()]);
    trees.filter(is_new).map(|tree| tree.written(&evaluating)).collect()
}

/// Each expression alone. A printer may treat a whole attribute otherwise than an operand.
fn parts_in_parentheses<'t>(
    program: &'t Program,
    tree: &'t Node,
) -> impl Iterator<Item = Node> + 't {
    let prober = Prober::new(tree, &program.settings);
    let part = move |path: Vec<usize>| prober.in_place(&path, tree.at(&path).clone().group()).tree;
    tree.expressions().into_iter().rev().map(part)
}

/// The tree with an operator in place of a function that is defined by it, on each pair of the
/// function's operands.
fn defining_operators(tree: &Node) -> Vec<Node> {
    let mut trees = Vec::new();
    for path in tree.expressions() {
        let call = tree.at(&path);
        let Some((_, operators)) = DEFINED_BY.iter().find(|(names, _)| call.is_call_of(names))
        else {
            continue;
        };
        // Of three arguments, the first names the operator.
        let (naming, arguments) = call.children.split_at(usize::from(call.children.len() == 3));
        let is_used = |operator: &&&str| naming.iter().all(|name| name.text.contains_str(operator));
        let operands = arguments.iter().flat_map(|argument| match argument.kind {
            Kind::List => &argument.children[..],
            _ => std::slice::from_ref(argument),
        });
        let operands: Vec<_> = operands.take(MOST_OPERANDS).collect();
        for operator in operators.iter().filter(is_used) {
            let pairs = operands
                .iter()
                .flat_map(|&left| operands.iter().map(move |&right| [left.clone(), right.clone()]));
            trees.extend(
                pairs.map(|pair| tree.replaced(&path, Node::new(Kind::Binary, *operator, pair))),
            );
        }
    }
    trees
}

/// Whether some part differs, but only within the tolerance.
pub fn is_rounding(tester: &mut Tester<'_>, program: &Program) -> Result<bool> {
    let Some(tree) = meaning(program).filter(|_| tester.tolerance != Tolerance::Exact) else {
        return Ok(false);
    };
    for part in parts_in_parentheses(program, &tree).map(|part| part.written(&program.settings)) {
        let found = tester.compare(&part)?;
        if found.agrees()
            && tester.pair.judge(&part, &found.results, Tolerance::Exact).class().is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The code that a program holds as text: in `eval`, in JSON or XML, or on a line of the long form.
fn code_as_programs(program: &Program, tree: Option<&Node>) -> Vec<Program> {
    let (settings, text) = (&program.settings, &program.text);
    let evaluating = |form, text: Vec<u8>| Program::new(&settings.with(Op::Evaluate, form), text);
    let mut code = markup::embedded_code(program);
    let mut programs = Vec::new();
    if settings.form == Form::Long {
        code.extend(text.lines().filter_map(|line| Some(line.split_once_str("=")?.1.to_vec())));
    }
    if settings.op != Op::Evaluate {
        programs.extend(program.each_ad().map(|ad| evaluating(settings.form, ad.into())));
    }
    if settings.op == Op::Edit {
        code.extend(script::steps(text).iter().flatten().map(|step| step.expression.to_vec()));
    }
    code.extend(tree.iter().flat_map(|tree| evaluated_code(program, tree)).map(|(_, code)| code));
    for code in code {
        programs.extend(tree.iter().flat_map(|tree| beside_the_rest(program, tree, &code)));
        // Its name must not make a cycle of it.
        let uses_a = |node: &Node| node.kind == Kind::Name && name_key(&node.text) == b"a";
        let is_taken = parse_expression(&code).is_ok_and(|tree| tree.any(&uses_a));
        let code = [if is_taken { &b"unused="[..] } else { b"a=" }, &code].concat();
        // Malformed code may need to stand at the very end of the text, as it does in `eval`.
        let line = evaluating(Form::Long, code.replace("\n", " "));
        programs.extend(
            ["]", ""].map(|end| evaluating(Form::New, [b"[", &code[..], end.as_bytes()].concat())),
        );
        programs.extend((settings.form != Form::Long || has_odd_name(program)).then_some(line));
        // Our printer, through which another form gets its tree, may hide a fault of printing.
        if settings.form != Form::New && !settings.op.has_two_ads() {
            programs.push(Program::new(
                &settings.with(settings.op, Form::New),
                [b"[", &code[..], b"]"].concat(),
            ));
        }
    }
    programs
}

/// For a program in another form, whose tree has passed through our printer: a piece of its code as
/// it was written, among the attributes that it may use.
fn beside_the_rest(program: &Program, tree: &Node, code: &[u8]) -> Vec<Program> {
    let is_respelled = program.settings.form != Form::New;
    let Some(written) = parse_expression(code).ok().filter(|_| is_respelled) else {
        return Vec::new();
    };
    let is_lost = !tree.any(&|node| *node == written);
    let in_ad = |side: usize| {
        let mut tree = tree.clone();
        tree.children[side].children.push(Node::attribute("unused", written.clone()));
        tree.written(&program.settings)
    };
    (0..tree.children.len()).filter(|_| is_lost).map(in_ad).collect()
}

/// The argument of each `eval`, and the code that it gives.
fn evaluated_code(program: &Program, tree: &Node) -> Vec<(Vec<usize>, Vec<u8>)> {
    let code_at = |path: Vec<usize>| {
        let is_argument = tree.at(&path[..path.len() - 1]).is_call_of(&["eval"]);
        match is_argument.then(|| value_at(tree, &path, &program.settings))?? {
            Value::String(code) => Some((path, code)),
            _ => None,
        }
    };
    tree.expressions().into_iter().filter_map(code_at).collect()
}

/// Whether a program calls `random` or the like through code that it puts together at run time.
pub fn depends_on_chance(tester: &mut Tester<'_>, program: &Program) -> Result<bool> {
    let Some(tree) = meaning(program) else { return Ok(false) };
    for (path, code) in evaluated_code(program, &tree) {
        let spelled_out = tree.replaced(&path, Node::literal(Value::String(code).to_string()));
        let spelled_out = spelled_out.written(&program.settings);
        if tester.pair.volatile(&spelled_out).count() > tester.pair.volatile(program).count()
            && !tester.differs(&spelled_out)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A printed text that is sound, since it is well formed and one side reads it back rightly.
/// The fault is then in the other side's reader.
fn misread_text(tester: &mut Tester<'_>, program: &Program) -> Result<Option<Program>> {
    let unprinted =
        Program::new(&program.settings.with(Op::Evaluate, program.settings.form), &*program.text);
    let comparison = tester.compare(program)?;
    for text in comparison.results.printed.iter().flat_map(|texts| texts.iter()) {
        // A crash is the reader's fault, whatever it was given.
        if tester.compare(text)?.class().is_some_and(Class::is_failure) {
            return Ok(Some(text.clone()));
        }
        let Some(plain) = meaning(text).map(|tree| tree.written(&text.settings)) else { continue };
        let means_the_same = tester.changes(&unprinted, &plain)?.contains(&false);
        if means_the_same && tester.differs(text)? {
            return Ok(Some(text.clone()));
        }
    }
    Ok(None)
}

/// Many functions turn their operands into text. The fault is in that conversion if `string`
/// shows it too, and giving the function one side's text settles the difference in its favour.
fn conversion_alone(
    tester: &mut Tester<'_>,
    program: &Program,
    tree: &Node,
) -> Result<Option<Program>> {
    let settings = &program.settings;
    for path in tree.expressions().into_iter().filter(|_| settings.op == Op::Evaluate) {
        let (user, operand) = (tree.at(&path[..path.len() - 1]), tree.at(&path));
        if user.kind != Kind::Call || user.is_call_of(&["string"]) || operand.is_string() {
            continue;
        }
        let prober = Prober::new(tree, settings);
        let probe = prober.in_place(&path, Node::new(Kind::Call, "string", [operand.clone()]));
        let converted = tester.compare(&probe.tree.written(settings))?;
        for side in (0..2).filter(|_| converted.differs()) {
            let answer = converted.results.answers[side].outcome.value();
            let Some(text @ Value::String(_)) = answer.and_then(|ad| probe.pick(&ad, settings.op))
            else {
                continue;
            };
            let given = tree.replaced(&path, Node::literal(text.to_string())).written(settings);
            if tester.agrees(&given)? && !tester.changes(program, &given)?[side] {
                return Ok(Some(probe.tree.written(settings)));
            }
        }
    }
    Ok(None)
}

//! libclassad recovers from some malformed text, and our engine does not. This confirms that a text is
//! malformed without asking our engine's parser.

use anyhow::Result;
use bstr::ByteSlice;

use super::respelling;
use super::twins::Ask;
use crate::engines::value_at;
use crate::model::canon::Value;
use crate::model::{Form, Op, Outcome, Program, script};
use crate::syntax::{Kind, Node, Unexpected, markup, meaning, parse, parse_expression};

/// libclassad's limit on nesting in the new syntax. It has none for JSON and XML, and overflows its
/// stack in the end, so our engine keeps to this one there too.
const MOST_NESTING: usize = 1000;

/// For a program that our engine rejects.
pub fn confirm(program: &Program, ask: Ask<'_>) -> Result<bool> {
    let (op, form) = (program.settings.op, program.settings.form);
    let mut is_rejected_alone = |code: &[u8]| {
        let text = [b"[a=", code, b"\n]"].concat();
        let alone = Program::new(&program.settings.with(Op::Evaluate, Form::New), text);
        anyhow::Ok(ask(&alone)?.results.answers[1].outcome == Outcome::Rejected)
    };
    let mut parses = Vec::new();
    for ad in program.each_ad() {
        match form {
            Form::New if op == Op::Edit => {
                let Some(steps) = script::steps(ad) else { return Ok(true) };
                let codes =
                    steps.iter().map(|step| step.expression).filter(|code| !code.is_empty());
                parses.extend(codes.map(|code| Parse::of(parse_expression(code))));
            }
            // As in C, a zero byte ends the text.
            Form::New => parses.push(Parse::of(parse(ad.split_str("\0").next().unwrap_or(ad)))),
            Form::Long => {
                for code in values_of_lines(ad) {
                    let parse = Parse::of(parse_expression(code));
                    // In the long form a release may recover from a part that is nested too deeply.
                    if matches!(parse, Parse::TooTall) && is_rejected_alone(code)? {
                        return Ok(true);
                    }
                    parses.push(parse);
                }
            }
            Form::Json | Form::Xml => {
                let ad = Program::new(&program.settings.with(Op::Evaluate, form), ad);
                let (depth, is_readable) = markup::depth(&ad);
                if depth > MOST_NESTING || is_readable && !markup::is_valid(&ad) {
                    return Ok(true);
                }
                for code in respelling::plainly(&ad).iter().flat_map(markup::embedded_code) {
                    if is_rejected_alone(&code)? {
                        return Ok(true);
                    }
                    parses.push(Parse::of(parse_expression(&code)));
                }
            }
        }
    }
    // That parser takes more than any engine does, such as `09`. Where libclassad passes over such a
    // thing between `?` and `:`, it still rejects that operand by itself.
    let mut middles = Vec::new();
    for parse in &parses {
        match parse {
            Parse::Malformed => return Ok(true),
            Parse::TooTall => {}
            Parse::Tree(tree) => tree.visit(&mut |node| {
                middles.extend(node.children.get(1).filter(|_| node.kind == Kind::Conditional))
            }),
        }
    }
    for middle in middles {
        if is_rejected_alone(&middle.print())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What the parser of `syntax`, which is not our engine's, makes of some code.
enum Parse {
    Tree(Node),
    Malformed,
    TooTall,
}

impl Parse {
    fn of(parsed: Result<Node, Unexpected<'_>>) -> Parse {
        match parsed {
            Ok(tree) => Parse::Tree(tree),
            Err(fault) if fault.is_too_tall => Parse::TooTall,
            Err(_) => Parse::Malformed,
        }
    }
}

fn values_of_lines(ad: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = ad.lines().filter(|line| !matches!(line.trim_ascii(), [] | [b'#', ..]));
    lines.map(|line| line.split_once_str("=").map_or(&b""[..], |(_, value)| value))
}

/// The twin in which `eval` is given a lone bracket instead of malformed code. The twin itself tests
/// what the argument is, so that libclassad does not have to take our engine's word for it.
pub fn without_recovery_in_eval(program: &Program) -> Option<Program> {
    program.text.to_ascii_lowercase().find("eval")?;
    let mut tree = meaning(program)?;
    let is_argument = |path: &&Vec<usize>| tree.at(&path[..path.len() - 1]).is_call_of(&["eval"]);
    let (path, code) = tree.expressions().iter().filter(is_argument).find_map(|path| {
        let code = value_at(&tree, path, &program.settings)?;
        let is_malformed = |code: &[u8]| {
            code != b"(" && matches!(Parse::of(parse_expression(code)), Parse::Malformed)
        };
        matches!(&code, Value::String(text) if is_malformed(text)).then(|| (path.clone(), code))
    })?;
    let argument = tree.at(&path).clone().group();
    let test = Node::new(Kind::Binary, "is", [argument.clone(), Node::literal(code.to_string())]);
    *tree.at_mut(&path) =
        Node::new(Kind::Conditional, "?", [test, Node::literal("\"(\""), argument]);
    Some(tree.written(&program.settings))
}

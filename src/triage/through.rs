//! Looks through a suspect to a cause that its operands' values do not show.

use anyhow::Result;
use bstr::ByteSlice;

use super::lens::Lens;
use super::locate::Suspect;
use super::probe::Prober;
use super::volatile::is_source;
use super::{Class, Finding, Triage};
use crate::canon::Value;
use crate::program::{Form, Op, Program, Settings};
use crate::syntax::{Kind, Node, parse_expression};

const STRINGIFYING: [&str; 16] = [
    "string",
    "strcat",
    "join",
    "toupper",
    "tolower",
    "strcmp",
    "stricmp",
    "versioncmp",
    "versionlt",
    "versionle",
    "versiongt",
    "versionge",
    "versioneq",
    "version_in_range",
    "eval",
    "unparse",
];

pub enum Behind {
    Nothing,
    /// Code that calls `random` was put together at run time.
    Chance,
    Finding(Box<Finding>),
}

fn found(finding: Option<Finding>) -> Behind {
    finding.map_or(Behind::Nothing, |finding| Behind::Finding(Box::new(finding)))
}

impl Triage {
    pub(super) fn look_through(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
    ) -> Result<Behind> {
        let node = prober.tree.at(&suspect.path);
        if suspect.class == Class::Unstable
            && let Some(finding) = self.through_lens(prober, suspect, Lens::Followed)?
        {
            return Ok(found(Some(finding)));
        }
        let evaluates = matches!(prober.settings.op, Op::Evaluate | Op::Match);
        if !evaluates || suspect.class == Class::Acceptance || node.kind == Kind::Ad {
            return Ok(Behind::Nothing);
        }
        let operands = node
            .children
            .iter()
            .map(|operand| Ok(self.operand(prober, &suspect.path, operand)?.value()));
        let operands: Vec<_> = operands.collect::<Result<_>>()?;
        if let (true, [Some(operand)]) = (node.is_call_of(&["eval"]), &operands[..]) {
            let as_text = Node::new(Kind::Call, "string", node.children.clone());
            let code = match operand {
                Value::String(_) => Some(operand.clone()),
                _ if self
                    .differing(&prober.in_place(&suspect.path, as_text.clone()), prober.settings)?
                    .is_some() =>
                {
                    None
                }
                _ => self.operand(prober, &suspect.path, &as_text)?.value(),
            };
            if let Some(Value::String(code)) = code {
                return self.through_eval(prober, suspect, &code);
            }
        }
        if node.is_call_of(&["evalineachcontext", "countmatches"]) && node.children.len() == 2 {
            return self.through_contexts(prober, suspect).map(found);
        }
        if suspect.class != Class::Value {
            return self.through_elements(prober, suspect).map(found);
        }
        let has = |test: fn(&Value) -> bool| operands.iter().flatten().any(test);
        let prints = node.is_call_of(&STRINGIFYING);
        let lenses = [
            (Lens::Abort, has(|value| *value == Value::Error)),
            (
                Lens::ListKind,
                node.kind == Kind::Binary && has(|value| matches!(value, Value::List(_))),
            ),
            (
                Lens::Print,
                node.is_call_of(&["unparse"])
                    || (prints && has(|v| matches!(v, Value::List(_) | Value::Ad(_)))),
            ),
        ];
        for (lens, _) in lenses.into_iter().filter(|(_, applies)| *applies) {
            if let Some(finding) = self.through_lens(prober, suspect, lens)? {
                return Ok(found(Some(finding)));
            }
        }
        // Fourteen functions convert their operands as `string` does.
        let converts = prints && !node.is_call_of(&["string", "unparse"]);
        for operand in node.children.iter().filter(|_| converts) {
            let converted = Node::new(Kind::Call, "string", [operand.clone()]);
            if let Some(finding) = self.instead(prober, suspect, converted)? {
                return Ok(found(Some(finding)));
            }
        }
        Ok(Behind::Nothing)
    }

    /// The finding that another expression gives in the suspect's place.
    fn instead(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
        other: Node,
    ) -> Result<Option<Finding>> {
        let probe = prober.in_place(&suspect.path, other);
        if self.differing(&probe, prober.settings)?.is_none() {
            return Ok(None);
        }
        Ok(self.locate_in_tree(&probe.tree, prober.settings)?.map(|(finding, _)| finding))
    }

    fn through_eval(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
        code: &[u8],
    ) -> Result<Behind> {
        // The trees of triage take more than the language does.
        let is_sound = classad::Expr::parse(code, &prober.settings.native()).is_ok();
        if !is_sound && let Some(finding) = self.in_malformed_code(code, prober.settings)? {
            return Ok(found(Some(finding)));
        }
        let Ok(parsed) = parse_expression(code) else { return Ok(Behind::Nothing) };
        let clock_is_set = self.pair.clock_is_set();
        let used = prober.in_place(&suspect.path, parsed.clone()).tree;
        if used.any(&|node| is_source(node, clock_is_set)) {
            return Ok(Behind::Chance);
        }
        // Code that evaluates more code could lead back here for ever.
        if used.any(&|node| node.is_call_of(&["eval"])) {
            return Ok(Behind::Nothing);
        }
        self.instead(prober, suspect, parsed).map(found)
    }

    /// Only the long form lets the code stand at the end of the text, as it does in `eval`.
    fn in_malformed_code(&mut self, code: &[u8], settings: &Settings) -> Result<Option<Finding>> {
        let texts = [
            (Form::New, [b"[a=", code, b"\n]"].concat()),
            (Form::Long, [b"a=", &code.replace("\n", " ")[..]].concat()),
        ];
        for (form, text) in texts {
            let program = Program::new(&settings.with(Op::Evaluate, form), text);
            if self.pair.allows(&program.settings)
                && let Some(finding) = self.first(&program)?
            {
                return Ok(Some(finding));
            }
        }
        Ok(None)
    }

    /// A function may evaluate a list's elements in its own scope, and not where they were written.
    fn through_elements(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
    ) -> Result<Option<Finding>> {
        for path in prober.under(&suspect.path) {
            let is_element = prober.tree.at(&path[..path.len() - 1]).kind == Kind::List;
            if is_element
                && let Some(finding) =
                    self.instead(prober, suspect, prober.tree.at(&path).clone())?
                && finding.key.signature.class == suspect.class
            {
                return Ok(Some(finding));
            }
        }
        Ok(None)
    }

    /// Seeks an operation of the first argument that differs on the values of one context.
    fn through_contexts(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
    ) -> Result<Option<Finding>> {
        let [body, contexts] = &prober.tree.at(&suspect.path).children[..] else { return Ok(None) };
        let in_each = |part: &Node| {
            Node::new(Kind::Call, "evalInEachContext", [part.clone().group(), contexts.clone()])
        };
        for part in body.paths().iter().rev().map(|path| body.at(path)) {
            if !(part.is_operator() || part.kind == Kind::Call)
                || part.is_call_of(&["evalineachcontext", "countmatches"])
            {
                continue;
            }
            let mut columns = Vec::new();
            for operand in &part.children {
                if let Some(Value::List(column)) =
                    self.operand(prober, &suspect.path, &in_each(operand))?.value()
                {
                    columns.push(column);
                }
            }
            for row in 0..columns.iter().map(Vec::len).min().unwrap_or(0) {
                let literal =
                    |column: &Vec<Value>| parse_expression(column[row].to_string().as_bytes()).ok();
                let folded =
                    Node { children: columns.iter().filter_map(literal).collect(), ..part.clone() };
                if folded.children.len() == part.children.len()
                    && let Some(finding) = self.instead(prober, suspect, folded)?
                {
                    return Ok(Some(finding));
                }
            }
        }
        Ok(None)
    }
}

//! Locates a difference that lies in how a program is written: text that does not parse,
//! or that gets other answers than its tree does when that is written out plainly.

use anyhow::Result;
use bstr::ByteSlice;

use super::locate::{Blamed, Suspect};
use super::markup::{self, malformed};
use super::probe::{Prober, Reading};
use super::signature::{construct, fate, literal_form};
use super::{Class, Finding, Key, Located, Phase, Seen, Triage, reduce, written};
use crate::canon::Tolerance;
use crate::engines::{Outcome, Question, Rust};
use crate::program::{Form, Program};
use crate::syntax::{self, Kind, Node, Token, TokenKind, tokens};

const MALFORMED: &str = "malformed";

/// A construct, and the operands of its variant.
pub type Name = (String, Vec<String>);

impl Triage {
    pub(super) fn locate_in_spelling(
        &mut self,
        program: &Program,
        tree: Option<&Node>,
        seen: &Seen,
        class: Class,
    ) -> Result<Option<Located>> {
        if !self.spelling_matters(program, tree, seen)? {
            return Ok(None);
        }
        let rest = tree.map(|tree| written(tree, &program.settings));
        if let Some(finding) = self.death_behind_rejection(program, seen, class)? {
            return Ok(Some(Located { finding, rest }));
        }
        let (small, (construct, operands)) = match malformed(program) {
            Some(name) if class == Class::Acceptance => (program.clone(), name),
            // What our reader meets first says nothing about why another one dies.
            Some((construct, _)) => (program.clone(), (construct, Vec::new())),
            None => {
                let is_valid = markup::plain(program).is_some();
                let small = reduce::text(program, &mut |candidate| {
                    if malformed(candidate).is_some()
                        || is_valid && markup::plain(candidate).is_none()
                    {
                        return Ok(false);
                    }
                    let seen = self.observe_for(candidate, class)?;
                    Ok(self.pair.judge(candidate, &seen, Tolerance::Exact).class() == Some(class)
                        && self.spelling_matters(candidate, Node::of(candidate).as_ref(), &seen)?)
                })?;
                let name = name(&small);
                (small, name)
            }
        };
        let outcomes = self.observe(&small)?.outcomes();
        let minimal = malformed(&small).is_none();
        let mut key = Key::new(class, Phase::Parse, construct, operands, &outcomes);
        if class == Class::Value && markup::is_markup(&small) {
            let meaning = markup::meaning(&small);
            key.variant.outcomes = outcomes.clone().map(|outcome| {
                fate(self.pair.are_alike(&small, &[outcome, meaning.clone()], Tolerance::Exact))
            });
        }
        let finding = Finding { minimal, ..Finding::new(key, small.clone(), small.text, outcomes) };
        Ok(Some(Located { finding, rest }))
    }

    /// A side that accepts what the other rejects may then die of something else in the text.
    fn death_behind_rejection(
        &mut self,
        program: &Program,
        seen: &Seen,
        class: Class,
    ) -> Result<Option<Finding>> {
        let mut deaths = seen.answers.iter().filter_map(|answer| answer.death.as_ref());
        if !seen.has(&Outcome::Rejected) || deaths.all(|death| death.phase == Some(Phase::Parse)) {
            return Ok(None);
        }
        let small = reduce::text(program, &mut |candidate| self.has_class(candidate, class))?;
        if self.observe(&small)?.has(&Outcome::Rejected) { Ok(None) } else { self.first(&small) }
    }

    /// One side accepts an expression although both reject an operand of it.
    pub(super) fn blame_malformed_operand(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
    ) -> Result<Option<Blamed>> {
        let (node, Reading { program, outcomes, .. }) =
            (prober.tree.at(&suspect.path), suspect.reading.clone());
        for operand in node
            .children
            .iter()
            .filter(|_| suspect.class == Class::Acceptance && node.kind != Kind::Ad)
        {
            if self.operand(prober, &suspect.path, operand)? == Outcome::Rejected {
                let key = Key::new(
                    suspect.class,
                    Phase::Parse,
                    construct(node),
                    vec![MALFORMED.into()],
                    &outcomes,
                );
                let finding = Finding::new(key, program, node.print(), outcomes);
                return Ok(Some((
                    finding,
                    Some(prober.tree.replaced(&suspect.path, Node::literal("undefined"))),
                )));
            }
        }
        Ok(None)
    }

    fn spelling_matters(
        &mut self,
        program: &Program,
        tree: Option<&Node>,
        seen: &Seen,
    ) -> Result<bool> {
        let Some(plain) = tree.map(|tree| written(tree, &program.settings)) else {
            return Ok(true);
        };
        if plain == *program {
            return Ok(false);
        }
        let plainly = self.observe(&plain)?;
        let differs_plainly = self.pair.judge(&plain, &plainly, Tolerance::Exact).class().is_some();
        // An answer from freed memory changes with anything at all, the spelling included. A slow
        // overflow is a crash one time and a timeout the next.
        let steady = !(seen.has(&Outcome::Unstable)
            || plainly.has(&Outcome::Unstable)
            || seen.has_death() && plainly.has_death());
        // If both sides change, it is the writing out that changed the program.
        let is_kept = |side: usize| {
            let both = [seen, &plainly].map(|seen| seen.answers[side].outcome.clone());
            self.pair.are_alike(program, &both, Tolerance::Exact)
        };
        let is_rejected = |seen: &Seen| seen.has(&Outcome::Rejected);
        Ok(!differs_plainly
            || is_rejected(seen) && !is_rejected(&plainly)
            || steady && is_kept(0) != is_kept(1))
    }
}

fn name(small: &Program) -> Name {
    let rejected = || Rust::default().answer(&Question::new(small)).outcome == Outcome::Rejected;
    let has = |symbol: &[u8]| tokens(&small.text).any(|token| token.text == symbol);
    match small.settings.form {
        Form::New | Form::Long
            if tokens(&small.text)
                .any(|token| (token.kind, token.text) == (TokenKind::Stray, b"/")) =>
        {
            ("comment".into(), vec!["unclosed".into()])
        }
        // The conditional is needed, so the fault is in what it makes of a broken branch.
        Form::New | Form::Long if has(b"?") && (has(b":") || has(b"?:")) && rejected() => {
            ("conditional".into(), vec![MALFORMED.into()])
        }
        Form::New => {
            let (first, second) = small.ads();
            let fault = [first, second]
                .into_iter()
                .filter(|ad| !ad.is_empty())
                .find_map(|ad| syntax::parse(ad).err());
            fault.map_or_else(
                || well_formed(&small.text),
                |fault| unexpected(fault.token, fault.after),
            )
        }
        Form::Long => {
            let (name, value) = small.text.split_once_str("=").unwrap_or((&small.text, b""));
            let (construct, operands) = match syntax::parse_expression(value) {
                _ if name.contains(&0) => ("name".into(), vec!["zero-byte".into()]),
                _ if !syntax::is_plain_name(name.trim_with(|letter| letter == ' ')) => {
                    ("name".into(), Vec::new())
                }
                Err(fault) => unexpected(fault.token, fault.after),
                Ok(_) => well_formed(value),
            };
            (format!("long:{construct}"), operands)
        }
        Form::Json | Form::Xml => markup::feature(small),
    }
}

fn token_class(token: Option<Token<'_>>) -> String {
    let Some(Token { kind, text }) = token else { return "end".into() };
    match (kind, text) {
        (TokenKind::Symbol, b",") => "comma".into(),
        (
            TokenKind::Symbol,
            b"(" | b")" | b"[" | b"]" | b"{" | b"}" | b";" | b"." | b"=" | b"?" | b":" | b"?:",
        ) => text.to_str_lossy().into(),
        (TokenKind::Symbol, _) => "operator".into(),
        (TokenKind::Stray, b"\"" | b"'") => "open-quote".into(),
        (TokenKind::Stray, b"/") => "open-comment".into(),
        (TokenKind::Stray, _) => "stray-byte".into(),
        _ => "operand".into(),
    }
}

fn unexpected(token: Option<Token<'_>>, after: Option<Token<'_>>) -> Name {
    (
        format!("token:{}", token_class(token)),
        vec![after.map_or("start".into(), |after| token_class(Some(after)))],
    )
}

/// What a reduced text has that its plain form would not.
fn well_formed(text: &[u8]) -> Name {
    let find = |test: fn(&Token<'_>) -> bool| tokens(text).find(test);
    if let Some(comment) = find(|token| token.kind == TokenKind::Comment) {
        (
            "comment".into(),
            vec![if comment.text.starts_with(b"//") { "line" } else { "block" }.into()],
        )
    } else if find(|token| token.text == b";").is_some() {
        ("token:;".into(), vec![if text.contains(&b'(') { "in-call" } else { "in-ad" }.into()])
    } else if let Some(space) = find(|token| token.kind == TokenKind::Space) {
        (
            "spacing".into(),
            vec![
                if space.text.trim_with(|letter| letter == ' ').is_empty() {
                    "space"
                } else {
                    "control"
                }
                .into(),
            ],
        )
    } else if let Some(literal) =
        find(|token| matches!(token.kind, TokenKind::String | TokenKind::Number))
    {
        let (kind, spelling) = literal_form(literal.text);
        (format!("literal:{kind}"), vec![spelling.into()])
    } else {
        ("spacing".into(), vec!["none".into()])
    }
}

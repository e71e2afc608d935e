//! Finds the features that a text uses. It goes by tokens, so the text need not parse.

use bstr::ByteSlice;

use super::FeatureSet;
use crate::model::{Form, Op, Program, Token, TokenKind, script, tokens};
use crate::repetition::runs;
use crate::syntax::{Node, is_scope_word, markup, name_key, string_value, usual_name};

impl FeatureSet {
    pub fn of(program: &Program) -> FeatureSet {
        let whole = |text: &[u8]| Scanner::default().scan(text, true);
        match program.settings.form {
            // A script's verbs are no functions.
            Form::New if program.settings.op == Op::Edit => {
                let steps = script::steps(&program.text).unwrap_or_default();
                let used = |step: &script::Step<'_>| {
                    FeatureSet::of_verb(step.verb) | FeatureSet::of_expression(step.expression)
                };
                steps.iter().map(used).collect()
            }
            Form::New => whole(&program.text),
            Form::Long => {
                let lines =
                    program.text.lines().filter(|line| !line.trim_ascii().starts_with(b"#"));
                lines.map(FeatureSet::of_expression).collect()
            }
            Form::Json | Form::Xml => {
                let code = markup::embedded_code(program);
                let written = code.iter().map(|code| FeatureSet::of_expression(code));
                written.chain(Node::of(program).map(|tree| whole(&tree.print()))).collect()
            }
        }
    }

    pub fn of_expression(text: &[u8]) -> FeatureSet {
        Scanner::default().scan(text, false)
    }

    /// Whether a program uses any of these features.
    pub fn is_in(self, program: &Program) -> bool {
        !self.is_empty() && self.meets(FeatureSet::of(program))
    }
}

#[derive(Default)]
struct Scanner {
    found: FeatureSet,
    /// Room to spell a name in.
    name: Vec<u8>,
}

fn is_identity(word: &[u8]) -> bool {
    word.eq_ignore_ascii_case(b"is") || word.eq_ignore_ascii_case(b"isnt")
}

fn ends_an_operand(token: &Token<'_>) -> bool {
    match token.kind {
        TokenKind::Symbol => matches!(token.text, b")" | b"]" | b"}"),
        TokenKind::Word => !is_identity(token.text),
        kind => kind != TokenKind::Stray,
    }
}

impl Scanner {
    /// False if there is no such feature.
    fn add(&mut self, prefix: &str, rest: impl AsRef<[u8]>) -> bool {
        self.name.clear();
        self.name.extend(prefix.bytes().chain(rest.as_ref().iter().map(u8::to_ascii_lowercase)));
        let feature = FeatureSet::named(&self.name);
        self.found |= feature;
        !feature.is_empty()
    }

    fn add_if(&mut self, condition: bool, name: &str) {
        if condition {
            self.found |= FeatureSet::named(name);
        }
    }

    /// In a whole program, the outermost brackets are no value of the kind `ad`.
    fn scan(mut self, text: &[u8], is_program: bool) -> FeatureSet {
        let mut all: Vec<_> = tokens(text).filter(|token| token.kind != TokenKind::Space).collect();
        let count = all.len();
        all.retain(|token| token.kind != TokenKind::Comment);
        self.add_if(all.len() < count, "syntax:comment");
        self.add_if(!runs(text).is_empty(), "syntax:repetition");
        let mut depth = i32::from(!is_program);
        for (index, token) in all.iter().enumerate() {
            let (before, next) = (&all[..index], all.get(index + 1));
            let follows_operand = before.last().is_some_and(ends_an_operand);
            match token.kind {
                TokenKind::Symbol if token.text == b"[" && depth <= 0 => {}
                TokenKind::Symbol => self.symbol(token.text, follows_operand, next),
                TokenKind::Word | TokenKind::QuotedName => self.word(token, next),
                TokenKind::Number => self.number(token.text),
                TokenKind::String => self.string(token.text, before),
                _ => {}
            }
            self.add_if(!token.text.is_ascii(), "syntax:non-ascii");
            depth += i32::from(token.text == b"[") - i32::from(token.text == b"]");
        }
        self.found
    }

    fn symbol(&mut self, symbol: &[u8], follows_operand: bool, next: Option<&Token<'_>>) {
        let touches_number = next.is_some_and(|next| {
            next.kind == TokenKind::Number && next.text.as_ptr() == symbol.as_ptr_range().end
        });
        match (symbol, follows_operand) {
            (b"(" | b")" | b"]" | b"}" | b"," | b";" | b":" | b"=", _) => false,
            // It is a part of the literal.
            (b"-", false) if touches_number => false,
            (b"{", _) => self.add("kind:", "list"),
            (b"[", false) => self.add("kind:", "ad"),
            (b"[", true) => self.add("syntax:", "subscript"),
            (b"." | b"..", false) => self.add("syntax:", "scope"),
            (b"." | b"..", true) => self.add("syntax:", "select"),
            (b"?", _) if next.is_some_and(|next| next.text == b":") => self.add("operator:", "?:"),
            (b"-" | b"+", false) => self.add("unary:", symbol),
            _ => self.add("operator:", symbol),
        };
    }

    fn word(&mut self, word: &Token<'_>, next: Option<&Token<'_>>) {
        self.add_if(word.kind == TokenKind::QuotedName, "syntax:quoted-name");
        self.add_if(word.text.contains(&b'\\'), "syntax:escape");
        let has_capitals = word.text.iter().any(u8::is_ascii_uppercase);
        let is_oddly_spelled = if is_identity(word.text) {
            self.add("operator:", word.text) && has_capitals
        } else if next.is_some_and(|next| next.text == b"(") {
            let key = name_key(word.text);
            let is_known = self.add("call:", &key) || !self.add("call:", "unknown");
            if matches!(&key[..], b"abstime" | b"reltime") {
                self.add("kind:", &key);
            }
            is_known && usual_name(word.text).is_some_and(|usual| usual.as_bytes() != word.text)
        } else if word.text.len() > 1 && is_scope_word(word.text) {
            !self.add("syntax:", "scope")
        } else {
            has_capitals
        };
        self.add_if(is_oddly_spelled, "syntax:capitals");
    }

    fn number(&mut self, text: &[u8]) {
        let has_exponent = text.find_byteset("eE").is_some() && text.find_byteset("xX").is_none();
        self.add_if(has_exponent, "syntax:exponent");
        self.add_if(has_exponent || text.contains(&b'.'), "kind:real");
    }

    fn string(&mut self, text: &[u8], before: &[Token<'_>]) {
        self.add("kind:", "string");
        self.add_if(text.contains(&b'\\'), "syntax:escape");
        let inner = &text[1..text.len() - 1];
        let has_bare_quote = || inner.replace("\\\\", "").replace("\\\"", "").contains(&b'"');
        self.add_if(inner.contains(&b'"') && has_bare_quote(), "syntax:adjacent-strings");
        if let [.., function, _] = before
            && function.text.eq_ignore_ascii_case(b"eval")
            && let Some(code) = string_value(text)
        {
            self.found |= FeatureSet::of_expression(&code);
        }
    }
}

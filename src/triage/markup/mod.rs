//! Names differences in JSON and XML.
//!
//! These forms have standards, so one side can be shown to be wrong. A reader that is neither
//! engine's writes the text again as plainly as it can, and that says what the text means.
//! Without this, accepting a misreading of libclassad's would excuse one of ours as well.

mod json;
mod xml;

use bstr::ByteSlice;

use super::spelling::Name;
use crate::engines::{Outcome, Question, Rust};
use crate::program::{Form, Op, Program};

pub fn is_markup(program: &Program) -> bool {
    matches!(program.settings.form, Form::Json | Form::Xml)
}

/// `None` unless it is one ad that its standard allows.
pub fn plain(program: &Program) -> Option<Program> {
    let text = match program.settings.form {
        _ if program.settings.op == Op::Match => None,
        Form::Json => json::plain(&program.text),
        Form::Xml => xml::plain(&program.text),
        Form::New | Form::Long => None,
    };
    Some(Program::new(&program.settings, text?))
}

/// What an engine that follows the standard answers; for a print, after reading it back.
pub fn meaning(program: &Program) -> Outcome {
    let mut plain = plain(program).unwrap_or_else(|| program.clone());
    if plain.settings.op.printed_form().is_some() {
        plain.settings.op = Op::Evaluate;
    }
    Rust::default().answer(&Question::new(&plain)).outcome
}

/// What a reduced text has that its plain form would not.
pub fn feature(small: &Program) -> Name {
    let (form, lower) = (small.settings.form, small.text.to_ascii_lowercase());
    let (feature, operands) = match form {
        Form::Json => json::feature(&lower),
        _ => (xml::feature(&lower), None),
    };
    (format!("{form}:{feature}"), operands.into_iter().map(Into::into).collect())
}

/// The first of these features that one of its marks gives away.
fn first_marked(text: &[u8], features: &[(&'static str, &[&str])]) -> Option<&'static str> {
    let is_marked = |marks: &[&str]| marks.iter().any(|mark| text.contains_str(mark));
    features.iter().find(|(_, marks)| is_marked(marks)).map(|(name, _)| *name)
}

/// Text that is no ad however it is spelt. If its standard allows it, the variant is what our
/// reader says of it.
pub fn malformed(program: &Program) -> Option<Name> {
    let form = Some(program.settings.form).filter(|_| is_markup(program))?;
    let fault =
        |text: &[u8]| classad::Ad::parse(text, form.native(), &program.settings.native()).err();
    fault(&program.text)?;
    let construct = format!("{form}:malformed");
    let Some(plain) = plain(program) else {
        return Some((construct, vec!["against-the-standard".into()]));
    };
    let error = fault(&plain.text)?;
    // The reader has one way to mishandle a bad expression, whatever is wrong with it.
    let cause = match fault(&expressions_as_strings(&plain.text)) {
        Some(other) if other.cause() == error.cause() => error.cause(),
        _ => "bad expression",
    };
    let words = cause.split([' ', ',']).filter(|word| !word.is_empty());
    Some((construct, vec![words.collect::<Vec<_>>().join("-").replace('`', "")]))
}

fn expressions_as_strings(text: &[u8]) -> Vec<u8> {
    let mut text = text.replace("<e>", "<s>").replace("</e>", "</s>");
    for at in text.to_ascii_lowercase().find_iter("\\/expr(") {
        text[at..at + 2].fill(b' ');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::Settings;

    fn in_form(form: Form, text: &str) -> Program {
        Program::new(&Settings::default().with(Op::Evaluate, form), text)
    }

    #[test]
    fn the_plain_text_has_only_the_escapes_that_it_needs() {
        for (form, text, expected) in [
            (Form::Json, r#"{ "\u0041": "\ud83d\ude00\"\\/" }"#, Some(r#"{"A":"😀\"\\/"}"#)),
            (Form::Json, r#"{"a":"\/Expr(1)\/","a":-0}"#, Some(r#"{"a":"\/Expr(1)\/","a":0}"#)),
            (Form::Json, r#"{"a":[10000000000000000000,1E2]}"#, Some(r#"{"a":[1e19,100.0]}"#)),
            (Form::Json, r#"{"a":1,}"#, None),
            (Form::Xml, "<c><!----><a n='&#34;'/></c>", Some(r#"<c><a n="&#34;"></a></c>"#)),
            (Form::Xml, "<s>&apos;\r\n<![CDATA[<]]>&#13;</s>", Some("<s>'\n&#60;&#13;</s>")),
            (Form::Xml, "<c :n='1'><!--:--></c>", Some("<c></c>")),
            (Form::Xml, "<c><a></c>", None),
        ] {
            assert_eq!(plain(&in_form(form, text)), expected.map(|text| in_form(form, text)));
        }
    }

    #[test]
    fn our_readers_follow_the_standards() {
        let read = |program: &Program| {
            let (form, settings) = (program.settings.form.native(), program.settings.native());
            classad::Ad::parse(&program.text, form, &settings).ok().map(|ad| ad.to_string())
        };
        let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
        for form in [Form::Json, Form::Xml].repeat(3000) {
            let program = crate::generate::program(&mut random, &in_form(form, "").settings);
            let Some(plain) = plain(&program) else { continue };
            let (as_written, plainly) = (read(&program), read(&plain));
            assert_eq!(as_written, plainly, "{}", program.text.as_bstr());
            valid += usize::from(plainly.is_some());
        }
        assert!(valid > 4000, "{valid}");
    }
}

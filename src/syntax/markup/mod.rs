//! JSON and XML, as their standards have them.
//!
//! Readers that are neither engine's say whether a text is valid, and write it again as plainly
//! as they can. So one side can be shown to be wrong, and accepting its misreading does not
//! suppress one of the other's.

mod json;
mod xml;

use bstr::ByteSlice;

use super::{Feature, Node};
use crate::model::{Form, Op, Program};

/// `None` unless its standard allows each of its ads.
pub fn plain(program: &Program) -> Option<Program> {
    let rewrite = match program.settings.form {
        Form::Json => json::plain,
        Form::Xml => xml::plain,
        Form::New | Form::Long => return None,
    };
    let ads: Vec<_> = program.each_ad().map(rewrite).collect::<Option<_>>()?;
    Some(Program::new(&program.settings, ads.join(&b"\n\n"[..])))
}

/// The most lists and ads that are open at once in one ad, and whether `plain` can read that many.
pub fn depth(ad: &Program) -> (usize, bool) {
    if ad.settings.form == Form::Json {
        return (json::depth(&ad.text), true);
    }
    let tags = xml::depth(&ad.text.to_str_lossy());
    // An attribute's tag is no level of its own.
    let attributes = ad.text.split_str("</").next().unwrap_or_default().find_iter("<a ").count();
    (tags.saturating_sub(attributes), tags <= xml::MOST_DEPTH)
}

/// Whether it holds only ads, by the standard and by the form's own rules.
pub fn is_valid(program: &Program) -> bool {
    let is_ad = if program.settings.form == Form::Json { json::is_ad } else { xml::is_ad };
    plain(program).is_some_and(|plain| plain.each_ad().all(is_ad))
}

/// The features of a text, the most telling first.
pub fn features(program: &Program) -> Vec<Feature> {
    let (form, lower) = (program.settings.form, program.text.to_ascii_lowercase());
    // Readers are lenient with some text, which then has features as valid text does.
    if !is_valid(program) && (program.settings.op == Op::Stream || Node::of(program).is_none()) {
        return vec![Feature::malformed(format!("{form}:malformed"))];
    }
    let features = if form == Form::Json { json::features(&lower) } else { xml::features(&lower) };
    features
        .into_iter()
        .map(|(name, detail)| Feature::new(format!("{form}:{name}"), detail))
        .collect()
}

/// The expressions in the new syntax that a text holds.
pub fn embedded_code(program: &Program) -> Vec<Vec<u8>> {
    let (open, close, escapes): (_, _, &[_]) = match program.settings.form {
        Form::Json => ("\\/expr(", ")\\/", &[("\\\"", "\""), ("\\\\", "\\")]),
        Form::Xml => ("<e>", "<", &[("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")]),
        Form::New | Form::Long => return Vec::new(),
    };
    let code_at = |start: usize| {
        // Lenient readers take code that is never closed.
        let code = program.text[start + open.len()..].split_str(close).next()?.to_vec();
        Some(escapes.iter().fold(code, |code, (escape, plain)| code.replace(escape, plain)))
    };
    program.text.to_ascii_lowercase().find_iter(open).filter_map(code_at).collect()
}

/// A name, and the marks that give it away.
type Marked = (&'static str, &'static [&'static str]);

fn marked(text: &[u8], features: &[Marked]) -> Vec<(&'static str, &'static str)> {
    let is_marked = |marks: &[&str]| marks.iter().any(|mark| text.contains_str(mark));
    features.iter().filter(|(_, marks)| is_marked(marks)).map(|(name, _)| (*name, "")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Settings;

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
    fn only_an_ad_is_valid() {
        for (form, text, valid) in [
            (Form::Json, r#"{"a":"\/Expr(1+1)\/","b":[{}]}"#, true),
            (Form::Json, r#"{"a":{"":1}}"#, false),
            (Form::Json, r#"{"a":"\u0000"}"#, false),
            (Form::Json, "[]", false),
            (Form::Xml, r#"<c> <a n="a"><l><c/><b v="t"/><at>2003-01-01</at></l></a></c>"#, true),
            (Form::Xml, r#"<c><a n="a"><i/></a></c>"#, false),
            (Form::Xml, r#"<c><a n="a"><un/><un/></a></c>"#, false),
            (Form::Xml, "<c>a</c>", false),
        ] {
            assert_eq!(is_valid(&in_form(form, text)), valid, "{text}");
        }
    }
}

use bstr::ByteSlice;
use strum::VariantArray;

use super::*;
use crate::generate::{Size, program_without, small_cases};
use crate::model::{Form, Op, Program, Settings};
use crate::syntax::{Kind, Node};

#[test]
fn a_text_has_just_its_features() {
    for (text, names) in [
        ("[a=-1;b=c][d=(1)]", ""),
        ("[a=1-1;b=- 1;c= !d]", "unary:-,unary:!,operator:-"),
        ("[a={1}[0];b=[c=.d].c]", "kind:list,kind:ad,select,subscript,scope"),
        ("[a=b?1:c ? : 1e2]", "conditional,operator:?:,exponent,kind:real"),
        (
            "[a=b=?=MY.c ISNT Size(1)//\n]",
            "operator:is,operator:isnt,scope,select,capitals,call:size,comment",
        ),
        (r#"[a=eval("debug(f())")]"#, "kind:string,call:eval,call:debug,call:unknown"),
        (r#"['é'="\n" "debug()""#, "quoted-name,non-ascii,kind:string,escape,adjacent-strings"),
        ("//! form=long\na = [b=relTime(1)]", "kind:ad,kind:reltime,call:reltime"),
        ("//! form=json\n{\"a\":[\"\\/Expr(1+1)\\/\"]}", "kind:list,operator:+"),
    ] {
        let program = Program::from_bytes(text.as_bytes(), &Settings::default()).unwrap();
        let expected: FeatureSet = names.parse().unwrap();
        assert_eq!(FeatureSet::of(&program).to_string(), expected.to_string(), "{text}");
    }
}

#[test]
fn a_misspelled_feature_gets_a_suggestion() {
    let message = "call:debug,call:flor".parse::<FeatureSet>().unwrap_err().to_string();
    assert!(
        message.starts_with("`call:flor` is no feature (did you mean `call:floor`"),
        "{message}"
    );
}

#[test]
fn every_feature_has_a_sample_with_a_proper_value() {
    for feature in FeatureSet::each().filter(|feature| !feature.name().starts_with("verb:")) {
        let samples = samples(feature, FeatureSet::default());
        assert!(samples.len() >= 2, "{feature}");
        assert!(samples.iter().all(|sample| feature.is_in(sample)), "{feature}");
        let is_answered = |sample: &Program| {
            let ad: classad::Ad = sample.text.to_str().unwrap().parse().unwrap();
            ad.evaluate("a", &sample.settings.native()) != Ok(classad::Value::Error)
        };
        assert!(samples.iter().any(is_answered), "{feature}");
    }
}

/// This looks at trees, and so does not rely on the scanner.
#[test]
fn what_is_left_out_is_not_generated_and_the_rest_still_is() {
    let without = "kind:time,call:size,operator:&&,subscript,verb:chain"
        .parse::<FeatureSet>()
        .unwrap()
        .with_dependents();
    let is_left_out = |node: &Node| {
        node.is_call_of(&[
            "size",
            "abstime",
            "reltime",
            "getyear",
            "splittime",
            "currenttime",
            "chain",
        ]) || node.kind == Kind::Subscript
            || node.kind == Kind::Binary && node.text == b"&&"
    };
    let (mut random, mut seen) = (fastrand::Rng::with_seed(1), FeatureSet::default());
    let settings = Form::VARIANTS
        .iter()
        .flat_map(|&form| [Op::Evaluate, Op::Match].map(|op| Settings::default().with(op, form)));
    let drawn: Vec<_> = settings
        .chain([Settings::default().with(Op::Edit, Form::New)])
        .cycle()
        .take(8000)
        .map(|settings| program_without(&mut random, &settings, without, Size::Usual))
        .collect();
    let small = small_cases(Op::Evaluate, without, &mut random)
        .into_iter()
        .map(|text| Program::new(&Settings::default(), text));
    drawn.iter().for_each(|program| seen |= FeatureSet::of(program));
    for program in drawn.into_iter().chain(small) {
        assert!(
            !Node::of(&program).is_some_and(|tree| tree.any(&is_left_out)),
            "{}",
            program.text.as_bstr()
        );
    }
    assert_eq!(
        (FeatureSet::each().collect::<FeatureSet>() - seen).to_string(),
        without.to_string()
    );
    assert!(!without.meets("call:time,call:formatTime,call:interval".parse().unwrap()));
}

use bstr::ByteSlice;

use super::*;

fn reduced(text: &str, keeps: impl Fn(&str) -> bool) -> String {
    let start = Program::from_bytes(text.as_bytes(), &Settings::default()).unwrap();
    assert!(keeps(&start.text.to_str_lossy()));
    let start = settings(start, &mut |_| Ok(true)).unwrap();
    let small = match Node::of(&start) {
        Some(whole) => {
            tree(whole, &start.settings, &mut |tree| Ok(keeps(&tree.print().to_str_lossy())))
                .map(|small| small.written(&start.settings))
        }
        None => super::text(&start, &mut |candidate| Ok(keeps(&candidate.text.to_str_lossy()))),
    };
    small.unwrap().to_bytes().to_str_lossy().into()
}

fn gives(text: &str, wanted: classad::Value) -> bool {
    let any = |ad: classad::Ad| {
        ad.names().any(|name| ad.evaluate(name, &classad::Settings::new()) == Ok(wanted.clone()))
    };
    text.parse().is_ok_and(any)
}

#[test]
fn attributes_are_dropped_and_operands_hoisted() {
    assert_eq!(
        reduced("[x=1; Big = 3 + size({-(7 % 5)}); y={2}]", |text| text.contains('%')),
        "[a=0%0]"
    );
}

#[test]
fn references_are_inlined_and_parts_folded() {
    let keeps = |text: &str| text.contains("pow(") && gives(text, (-7).into());
    assert_eq!(
        reduced("[Base = 1 - 3; Power = size(\"abc\"); Result = pow(Base, Power)]", keeps),
        "[a=pow(-2,3)]"
    );
}

#[test]
fn names_and_strings_that_the_bug_does_not_need_are_gone() {
    let keeps = |text: &str| {
        text.contains("==")
            && text.contains('@')
            && text.contains("TARGET")
            && !gives(text, false.into())
    };
    let small =
        reduced("[Owner = \"alice@example.org\"; Start = Owner == TARGET.AccountingGroup]", keeps);
    assert_eq!(small, "[a=\"@\"==TARGET]");
}

#[test]
fn a_quoted_name_keeps_only_what_the_bug_needs() {
    assert_eq!(reduced("['Secret #1'=2]", |text| text.contains('#')), "['#'=0]");
}

#[test]
fn needless_settings_are_reset() {
    assert_eq!(
        reduced("//! dialect=strict now=5 tz=America/Chicago\n[Nothing=~1]", |text| text
            .contains('~')),
        "[a=~1]"
    );
}

#[test]
fn text_that_does_not_parse_is_reduced_by_tokens() {
    let keeps = |text: &str| {
        text.starts_with('[') && text.ends_with(']') && text.contains("={") && text.contains(",}")
    };
    assert_eq!(reduced("[Secret = \"x\"; Items={1, f(2, 3),}; z = 4]", keeps), "[={,}]");
}

#[test]
fn a_long_chain_is_cut_down_to_the_terms_that_matter() {
    let terms =
        |range: std::ops::Range<u32>| range.map(|n| format!("||m=={n}")).collect::<String>();
    let start = format!("[a=0{}||(x%y){}]", terms(0..20_000), terms(20_000..30_000));
    let mut keeps = |candidate: &Program| Ok(candidate.text.contains_str("||(x%y)||m=="));
    let short = long_chains(Program::new(&Settings::default(), start), &mut keeps).unwrap();
    assert!(short.text.len() < 300 && Node::of(&short).is_some(), "{}", short.text.as_bstr());
}

#[test]
fn a_large_program_that_will_not_shrink_is_given_up() {
    // The first has no tree. Trying every edit of either would take gigabytes.
    for (open, separator, close) in [("[a=", "||", "]"), ("[a={", ",", "}]")] {
        let start = [open, &vec!["Machine"; 10_000].join(separator), close].concat();
        let tried = std::cell::Cell::new(0);
        let small = reduced(&start, |text| {
            tried.set(tried.get() + text.len());
            assert!(tried.get() < 40 << 20);
            text == start
        });
        assert_eq!(small, start);
    }
}

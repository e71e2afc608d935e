//! Answers of other releases than the default. Each was checked against that release's library.

use classad::{Ad, Form, Settings};

fn settings(release: &str) -> Settings {
    Settings::new().with_release(release.parse().unwrap())
}

#[test]
fn each_release_gives_its_own_answer() {
    for (release, expression, expected) in [
        ("23.0", r#"{10K, int("1.5k"), real("1 t")}"#, "{10240.0, 1024, 1.0}"),
        ("23.0", r#"relTime("9000000000:")"#, "relTime(-1165879296.0)"),
        (
            "23.0",
            "string([b=1; c=2; a=3; zz=4; Foo=5])",
            r#""[ Foo = 5; zz = 4; a = 3; c = 2; b = 1 ]""#,
        ),
        ("23.0", r#"string([x=[b=1; c=2]]["x"])"#, r#""[ b = 1; c = 2 ]""#),
        ("23.0", r#"string([y=[x=[b=1; c=2]]["x"]]["y"])"#, r#""[ b = 1; c = 2 ]""#),
        ("23.0", "string({[x=[b=1; c=2]]}.x)", r#""{ [ c = 2; b = 1 ] }""#),
        ("23.0.3", r#"{regexp("\\x", ""), regexp("(?*)", "")}"#, "{false, true}"),
        ("24.0", r#"{regexp("\\x", ""), regexp("(?*)", "")}"#, "{false, error}"),
        ("25.14", "{a ?: 1}[0] + 1", "3"),
        ("25.14", "isError(error && absTime(0, -1))", "true"),
        ("25.12", "a ?: 1", "error"),
    ] {
        let settings = settings(release);
        let ad = Ad::parse(format!("[a = {expression}]"), Form::New, &settings).unwrap();
        assert_eq!(ad.evaluate("a", &settings).unwrap().to_string(), expected, "{expression}");
    }
}

#[test]
fn an_expression_keeps_its_release_in_an_ad_that_was_built() {
    let (old, mut ad) = (settings("23.0"), Ad::new());
    ad.try_insert("b", 1).unwrap();
    ad.assign("a", "u ?: 1 + 2K", &old).unwrap();
    assert_eq!(ad.to_string(), "[ a = u ?: 1 + 2K; b = 1 ]");
}

//! Ads and expressions from Rust's values, and values back to Rust's.

use classad::{Ad, Expr, InvalidName, Settings, Value};

use crate::sample_ads;

#[test]
fn rust_values_become_literals() {
    for (expr, text) in [
        (Expr::from(5_000_000_000), "5000000000"),
        (Expr::integer(7_u32), "7"),
        (Expr::from("a + \"b\""), r#""a + \"b\"""#),
        (Expr::from(String::from("a")), r#""a""#),
        (Expr::from(None::<bool>), "undefined"),
        (Expr::from(vec![Some([1, 2]), None]), "{{1, 2}, undefined}"),
        (Expr::from(Ad::from_iter([("a", true)])), "[a = true]"),
        (Expr::from(Value::Ad(vec![(Vec::new(), 1.into())])), "error"),
    ] {
        assert_eq!(expr, text.parse().unwrap());
    }
}

#[test]
fn a_value_made_an_expression_evaluates_to_itself() {
    let settings = Settings::new();
    for ad in sample_ads() {
        let value = ad.evaluate("a", &settings).unwrap();
        let again = Ad::new().evaluate_expr(&Expr::from(&value), &settings).unwrap();
        // As text, so that NaN equals itself.
        assert_eq!(again.to_string(), value.to_string(), "{ad}");
        assert_eq!(ad.iter().collect::<Ad>(), ad);
    }
}

#[test]
fn a_bad_name_is_an_error_and_changes_nothing() {
    let mut ad = Ad::from_iter([("a", 1)]);
    assert_eq!(ad.try_insert("", 2), Err(InvalidName::Empty));
    assert_eq!(ad.try_insert("a\0b", 2), Err(InvalidName::ZeroByte));
    assert!(ad.assign("", "2", &Settings::new()).is_err());
    assert_eq!(ad.to_string(), "[ a = 1 ]");
    ad.extend([("b", 2), ("A", 3)]);
    assert_eq!(ad.to_string(), "[ a = 3; b = 2 ]");
}

#[test]
fn a_value_gives_its_parts() {
    let ad: Ad = r#"[Names = {"\377", 2, 2.0, true}]"#.parse().unwrap();
    let whole = ad.evaluate_all(&Settings::new()).unwrap();
    let list = whole.get("names").unwrap().as_list().unwrap();
    assert_eq!((list[0].as_bytes(), list[0].as_str()), (Some(&b"\xFF"[..]), None));
    assert!(list.iter().map(Value::as_i64).eq([None, Some(2), None, Some(1)]));
    assert_eq!((whole.get("other"), whole.as_list(), list[1].get("a")), (None, None, None));
}

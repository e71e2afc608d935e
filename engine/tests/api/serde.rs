use classad::{Ad, Expr, Form, Settings, Value};
use serde_json::{from_str, from_value, json, to_string, to_value};
use serde_test::{Configure, Token, assert_tokens};

use crate::sample_ads;

#[test]
fn an_ad_is_a_map() {
    let ad: Ad =
        r#"[a = 1; b = {2.0, "x", undefined}; c = [d = a + 1]; e = error]"#.parse().unwrap();
    let map =
        json!({"a": 1, "b": [2.0, "x", null], "c": {"d": "/Expr(a + 1)/"}, "e": "/Expr(error)/"});
    assert_eq!(to_value(&ad).unwrap(), map);
    assert_eq!(serde_json::from_slice::<Ad>(&ad.print(Form::Json).unwrap()).unwrap(), ad);
}

#[test]
fn ads_and_values_come_back_whole() {
    let awkward = [r#"[a = "/Expr(1)/"]"#, r#"[a = "\377"]"#, r"['\377' = 1; a = ['\376' = 2]]"];
    for ad in sample_ads().into_iter().chain(awkward.map(|text| text.parse().unwrap())) {
        let again: Ad = from_value(to_value(&ad).unwrap()).unwrap();
        assert_eq!(again.to_string(), ad.to_string());
        let value = ad.evaluate_all(&Settings::new()).unwrap();
        let again: Value = from_value(to_value(&value).unwrap()).unwrap();
        assert_eq!(again.to_string(), value.to_string(), "{}", to_string(&value).unwrap());
    }
}

#[test]
fn a_compact_format_gets_one_string() {
    assert_tokens(&Ad::from_iter([("a", 1)]).compact(), &[Token::Str("/Expr([ a = 1 ])/")]);
    assert_tokens(&Value::RelTime(0.0).compact(), &[Token::Str("/Expr(relTime(0.0))/")]);
}

#[test]
fn what_would_be_lost_is_an_error() {
    for (error, cause) in [
        (from_str::<Ad>("[1]").unwrap_err(), "expected an ad"),
        (from_str::<Ad>(r#"{"": 1}"#).unwrap_err(), "cannot be empty"),
        (from_str::<Expr>("9223372036854775808").unwrap_err(), "too large"),
        (from_str::<Expr>(r#""a\u0000b""#).unwrap_err(), "zero byte"),
        (from_str::<Expr>(r#""/Expr(1 +)/""#).unwrap_err(), "expected an operand"),
        (from_str::<Value>(r#"["/Expr(a + 1)/"]"#).unwrap_err(), "no constant"),
        (from_str::<Value>(r#""/Expr(time())/""#).unwrap_err(), "no constant"),
        (to_string(&Value::List(vec!["a\0b".into()])).unwrap_err(), "zero byte"),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
    }
}

//! Reading and comparing expressions.

use std::sync::Arc;

use classad::{Ad, BinaryOperator, Expr, ExprKind, Match, Settings, Side, UnaryOperator, Value};

fn expr(text: &str) -> Expr {
    text.parse().unwrap()
}

fn ad(text: &str) -> Ad {
    text.parse().unwrap()
}

#[test]
fn each_kind_shows_its_parts() {
    let [a, b, c] = ["a", "b", "c"].map(expr);
    let [a, b, c] = [&a, &b, &c].map(Expr::view);
    for (text, kind, children) in [
        ("-1.5", ExprKind::Literal(Value::Real(-1.5)), 0),
        (r#""x\n""#, ExprKind::Literal("x\n".into()), 0),
        ("'a b'", ExprKind::Name(b"a b"), 0),
        (".a", ExprKind::RootName(b"a"), 0),
        ("a.b", ExprKind::Selection(a, b"b"), 1),
        ("!a", ExprKind::Unary(UnaryOperator::Not, a), 1),
        ("a =?= b", ExprKind::Binary(BinaryOperator::Is, a, b), 2),
        ("a ?: b", ExprKind::Elvis(a, b), 2),
        ("a ? b : c", ExprKind::Conditional(a, b, c), 3),
        ("a[b]", ExprKind::Subscript(a, b), 2),
        ("(a)", ExprKind::Parentheses(a), 1),
        ("f(a, b)", ExprKind::Call(b"f", vec![a, b]), 2),
        ("{a, b, c}", ExprKind::List(vec![a, b, c]), 3),
        ("[y = a; x = b]", ExprKind::Ad(vec![(b"y", a), (b"x", b)]), 2),
    ] {
        assert_eq!(expr(text).view().kind(), kind);
        assert_eq!(expr(text).view().children(), [a, b, c][..children]);
    }
}

#[test]
fn a_long_chain_has_its_clauses_in_order() {
    let clauses: Vec<_> = (0..50_000).map(|number| format!("a{number}")).collect();
    let found = expr(&clauses.join("&&")).conjuncts();
    assert!(found.iter().map(ToString::to_string).eq(clauses));
    assert_eq!(expr("a && b || c").conjuncts(), [expr("a && b || c")]);
}

#[test]
fn equality_ignores_spacing_order_and_the_case_of_names() {
    assert_eq!(ad("[a=B+size(c.D);e=[f=1;g=2]]"), ad("[E = [G=2; F=1]; A = b + size(C.d)]"));
    let different =
        ["1", "1.0", "true", "(1)", "0.0", "-0.0", "1e-20", r#""a""#, r#""A""#, "a", ".a"];
    for (first, one) in different.iter().enumerate() {
        for (second, other) in different.iter().enumerate() {
            assert_eq!(expr(one) == expr(other), first == second, "{one} and {other}");
        }
    }
    assert_eq!(Expr::from(f64::NAN), Expr::from(f64::NAN));
    assert_ne!(expr("versionLT(1, 2)"), expr("versionlt(1, 2)"));
    assert_ne!(ad("[a=1]"), ad("[a=1;b=2]"));
    let mut chained = ad("[a=1]");
    chained.chain_to(Some(Arc::new(ad("[b=2]"))));
    assert!(chained.contains("B") && !chained.contains("c"));
    assert_ne!(chained, ad("[a=1]"));
}

#[test]
fn an_expression_in_a_match_has_the_value_that_an_attribute_would() {
    let (slot, settings) = (ad("[x = 5; y = TARGET.z]"), Settings::new());
    for text in ["x", "MY.x", "TARGET.y + z", "{z, TARGET.x}", "[k = z].k"] {
        let job = ad(&format!("[z = 1; a = {text}]"));
        let pair = Match::new(&job, &slot, &settings);
        assert_eq!(pair.evaluate_expr(Side::Left, &expr(text)), pair.evaluate(Side::Left, "a"));
    }
    let job = ad("[z = 1]");
    let pair = Match::new(&job, &slot, &settings);
    assert_eq!(pair.evaluate_expr(Side::Right, &expr("MY.x + y")), Ok(6.into()));
}

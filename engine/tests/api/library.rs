//! What the library promises beyond its answers, which the workspace's tests compare with libclassad's.

use classad::{Ad, Expr, Form, Limit, Settings, Users, Value};

fn value(text: &str) -> Result<Value, Limit> {
    text.parse::<Ad>().unwrap().evaluate("a", &Settings::new())
}

#[test]
fn ads_cross_threads() {
    let (ad, settings): (Ad, _) =
        ("[a = regexp(\"b\", \"abc\")]".parse().unwrap(), Settings::new());
    let answer =
        std::thread::scope(|scope| scope.spawn(|| ad.evaluate("a", &settings)).join().unwrap());
    assert_eq!(answer, Ok(true.into()));
}

#[test]
fn nothing_overflows_a_small_stack() {
    let work = || {
        let nested = |count| format!("[a={}1{}]", "(".repeat(count), ")".repeat(count));
        assert_eq!(value(&nested(999)), Ok(1.into()));
        assert!(nested(1000).parse::<Ad>().unwrap_err().cause().contains("1000 levels"));
        assert!(
            format!("[a={}1]", "!".repeat(200_000))
                .parse::<Ad>()
                .unwrap_err()
                .cause()
                .contains("100000")
        );
        let chain: Ad = format!("[a=1{}]", "+1".repeat(90_000)).parse().unwrap();
        assert_eq!(value(&chain.to_string()), Ok(90_001.into()));
        assert_eq!(
            chain.flatten(&chain.get("a").unwrap(), &Settings::new()).unwrap().unwrap().to_string(),
            "90001"
        );
        for cycle in ["[a=0?e:a]", "[a=self[\"a\"]]", "[a=sum(b);b={sum(b)}]", "[a=eval(\"a\")]"] {
            assert_eq!(value(cycle), Ok(Value::Error), "{cycle}");
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn exponential_work_meets_a_limit() {
    let links = |link: fn(u32) -> String, last| {
        format!("[a=b0;{}b60={last}]", (0..60).map(link).collect::<String>())
    };
    let doubling: Ad = links(|n| format!("b{n}=b{0}+b{0};", n + 1), "1").parse().unwrap();
    assert_eq!(
        doubling.evaluate("a", &Settings::new().with_step_limit(100_000)),
        Err(Limit::Steps)
    );
    assert_eq!(
        value(&links(
            |n| format!("b{n}=strcat(b{0},b{0});", n + 1),
            &format!("\"{}\"", "x".repeat(9999))
        )),
        Err(Limit::Size)
    );
    assert_eq!(value("[a={a,a}]"), Err(Limit::Size));
}

#[test]
fn printing_reads_back_where_libclassad_s_does_not() {
    let text = r#"[a = 1 ? : 2 + 3; b = ['x y' = 1].'x y'; c = 0.30000000000000004; d = relTime("9000000000.5");
        e = absTime("0001"); f = -0.0; g = "<\"é\377\\ "; 'h"' = {[], undefined, 1e999}]"#;
    let (ad, settings): (Ad, _) = (text.parse().unwrap(), Settings::new());
    for form in [Form::New, Form::Long, Form::Json, Form::Xml] {
        let again = Ad::parse(ad.print(form).unwrap(), form, &settings).unwrap();
        assert_eq!(again.evaluate_all(&settings), ad.evaluate_all(&settings), "{form:?}");
    }
    assert!(r#"[a = "two\nlines"]"#.parse::<Ad>().unwrap().print(Form::Long).is_err());
}

#[test]
fn attributes_can_be_set_and_removed() {
    let mut ad = Ad::new();
    (0..1000).for_each(|n| ad.insert(format!("N{}", n % 40), &Expr::from(n)));
    assert_eq!((ad.len(), ad.remove("n0").unwrap().to_string()), (40, "960".into()));
    assert_eq!(ad.evaluate_expr(&"N0 ?: n39".parse().unwrap(), &Settings::new()), Ok(999.into()));
}

#[test]
fn chance_and_users_come_from_the_settings() {
    struct Directory;
    impl Users for Directory {
        fn home(&self, user: &[u8]) -> Option<Vec<u8>> {
            Some([b"/home/", user].concat())
        }
        fn groups(&self, _: &[u8], _: &[u8]) -> Option<Vec<u8>> {
            Some("physics,biology".into())
        }
    }
    let settings = Settings::new().with_random(|| 1 << 63).with_users(Directory);
    let expr = r#"{random(10), random(), userHome("u"), userMap("m", "u", "BIOLOGY"), userMap("m", "u", "art")}"#;
    let expected = Value::List(vec![
        5.into(),
        0.5.into(),
        "/home/u".into(),
        "biology".into(),
        "physics".into(),
    ]);
    assert_eq!(Ad::new().evaluate_expr(&expr.parse().unwrap(), &settings), Ok(expected));
}

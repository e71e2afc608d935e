use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn values() -> impl Strategy<Value = Value> {
    let bytes = || prop::collection::vec(any::<u8>(), 0..6);
    let real = || any::<u64>().prop_map(f64::from_bits);
    let scalar = prop_oneof![
        Just(Value::Undefined),
        Just(Value::Error),
        any::<bool>().prop_map(Value::Boolean),
        any::<i64>().prop_map(Value::Integer),
        prop_oneof![real(), -1e6..1e6].prop_map(Value::Real),
        real().prop_map(Value::RelTime),
        (-1_i64 << 52..1 << 52, any::<i32>())
            .prop_map(|(seconds, offset)| Value::AbsTime { seconds, offset }),
        bytes().prop_map(Value::String),
    ];
    scalar.prop_recursive(4, 32, 4, move |inner| {
        let ad = prop::collection::btree_map(bytes(), inner.clone(), 0..4)
            .prop_map(|ad| Value::Ad(ad.into_iter().collect()));
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::List), ad]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn decoding_undoes_encoding(value in values()) {
        let bytes = encode(&value);
        prop_assert_eq!(differences(&decode(&bytes).unwrap(), &value, Tolerance::Exact), []);
        prop_assert_eq!(decode(&bytes[..bytes.len() - 1]), None);
    }
}

#[test]
fn malformed_bytes_are_no_value() {
    for bytes in [
        "",
        "UU",
        "B2",
        "I1",
        "I;",
        "S3,ab",
        "L99999999999,U",
        "C2,1,bU1,aU",
        "C2,1,aU1,aU",
        &"L1,".repeat(100_000),
    ] {
        assert_eq!(decode(bytes.as_bytes()), None, "{bytes:.20}");
    }
}

#[test]
fn only_rounding_is_tolerated() {
    let cases = [
        ("R1;", "R1.0000000000001;", true),
        ("R0;", "R-0;", true),
        ("G1e+20;", "G1.00000000000001e+20;", true),
        ("R1;", "R1.00000000001;", false),
        ("I1;", "R1;", false),
        ("Rinf;", "R1e+308;", false),
        ("A1,0;", "A1,60;", false),
    ];
    for (left, right, tolerated) in cases {
        let [left, right] = [left, right].map(|bytes| decode(bytes.as_bytes()).unwrap());
        assert_eq!(
            differences(&left, &right, Tolerance::Rounding).is_empty(),
            tolerated,
            "{left:?} {right:?}"
        );
        assert_eq!(differences(&left, &right, Tolerance::Exact).len(), 1);
    }
}

#[test]
fn every_difference_has_its_path_and_words() {
    let [left, right] = ["C2,1,aC1,1,bL2,UI1;1,cU", "C1,1,aC1,1,bL2,UR1;"]
        .map(|bytes| decode(bytes.as_bytes()).unwrap());
    let found: Vec<_> = differences(&left, &right, Tolerance::Exact)
        .iter()
        .map(|d| format!("{} {}", d.path, d.words().join(" ")))
        .collect();
    assert_eq!(found, ["a.b[1] int(1) real(1.0)", "c undefined missing"]);
}

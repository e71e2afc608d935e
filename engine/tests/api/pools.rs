//! The places where a pool must leave a slot to the evaluator.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use classad::{Ad, Limit, Match, Pool, Settings, Side};

fn ad(text: &str) -> Ad {
    text.parse().unwrap()
}

#[test]
fn odd_slots_get_the_verdict_of_a_single_match() {
    let links = |count| (0..count).map(|n| format!("c{n}=c{};", n + 1)).collect::<String>();
    let mut chained = ad("[x = 1]");
    chained.chain_to(Some(Arc::new(ad("[Requirements = x == 1]"))));
    let texts = [
        ("[]".into(), false),
        ("[Requirements = Requirements]".into(), false),
        ("[target = [y = 5]; Requirements = TARGET.y == 5]".into(), true),
        ("[Requirements = TARGET.y == 5]".into(), false),
        ("[Requirements = isClassAd(other) && isClassAd(LEFT)]".into(), true),
        ("[Requirements = member(y, {1, 2})]".into(), true),
        (r#"[x = a; Requirements = strcmp(unparse(x), "a") == 0]"#.into(), true),
        (r#"[x = A; Requirements = strcmp(unparse(x), "a") == 0]"#.into(), false),
        (r#"[x = 0.0; Requirements = size(string(x)) == 3]"#.into(), true),
        (r#"[x = -0.0; Requirements = size(string(x)) == 3]"#.into(), false),
        (format!(r#"[Requirements = d; d = eval("c0"); {} c396 = true]"#, links(396)), true),
        (format!(r#"[Requirements = d; d = eval("c0"); {} c397 = true]"#, links(397)), false),
    ];
    let (mut slots, mut expected) = (vec![chained], vec![Ok(true)]);
    for (text, verdict) in texts {
        slots.push(ad(&text));
        expected.push(Ok(verdict));
    }
    let (job, settings) = (ad("[y = 2; Requirements = true]"), Settings::new());
    let alone = slots.iter().map(|slot| Match::new(&job, slot, &settings).is_symmetric());
    assert_eq!(alone.collect::<Vec<_>>(), expected);
    assert_eq!(Pool::new(&slots).matches(&job, &settings), expected);
    assert_eq!(Pool::new([]).matches(&job, &settings), []);
}

#[test]
fn a_result_is_not_taken_over_by_a_slot_that_runs_out_of_references() {
    let links: String = (0..397).map(|n| format!("c{n}=c{};", n + 1)).collect();
    let slots =
        ["c0".into(), links + "c397"].map(|text| ad(&format!(r#"[Requirements=true;{text}="x"]"#)));
    let (job, settings) = (ad(r#"[Requirements = strcat(eval("c0")) == "x"]"#), Settings::new());
    assert_eq!(Match::new(&job, &slots[1], &settings).is_symmetric(), Ok(false));
    assert_eq!(Pool::new(&slots).matches(&job, &settings), [Ok(true), Ok(false)]);
}

#[test]
fn a_flattened_slot_is_not_taken_for_one_that_prints_alike() {
    let (job, settings) = (ad("[k = 1; Requirements = true]"), Settings::new());
    let written = ad(r#"[Requirements = isInteger([a = [b = TARGET.k]["b"]]["a"])]"#);
    let flattened = written.for_negotiation(Side::Right, &settings).unwrap();
    let reread = ad(&flattened.to_string());
    let verdicts = |slots: [&Ad; 2]| Pool::new(slots).matches(&job, &settings);
    assert_eq!(verdicts([&flattened, &reread]), [Ok(false), Ok(true)]);
    assert_eq!(verdicts([&reread, &flattened]), [Ok(true), Ok(false)]);
}

#[test]
fn each_slot_draws_its_own_random_number() {
    let state = AtomicU64::new(0);
    let settings = Settings::new()
        .with_random(move || state.fetch_add(0x9E37_79B9_7F4A_7C15, Ordering::Relaxed));
    let slots = vec![ad(r#"[Requirements = int(eval("random(2)"))]"#); 100];
    let verdicts = Pool::new(&slots).matches(&ad("[Requirements = true]"), &settings);
    assert!(verdicts.contains(&Ok(true)) && verdicts.contains(&Ok(false)));
}

#[test]
fn an_endless_slot_costs_only_its_own_verdict() {
    let links: String = (0..60).map(|n| format!("b{n}=b{0}+b{0};", n + 1)).collect();
    let slots = [ad(&format!("[Requirements=b0;{links}b60=1]")), ad("[Requirements=true]")];
    let settings = Settings::new().with_step_limit(100_000);
    let verdicts = Pool::new(&slots).matches(&ad("[Requirements=true]"), &settings);
    assert_eq!(verdicts, [Err(Limit::Steps), Ok(true)]);
}

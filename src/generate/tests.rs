use bstr::ByteSlice;
use std::collections::BTreeSet;

use classad::Value;
use fastrand::Rng;
use strum::VariantArray;

use super::*;
use crate::syntax::{BINARY_OPERATORS, Node, name_key};

fn sample(seed: u64, count: usize, form: Form) -> Vec<Program> {
    let (mut random, settings) =
        (Rng::with_seed(seed), Settings::default().with(Op::Evaluate, form));
    (0..count).map(|_| program(&mut random, &settings)).collect()
}

fn parsed(program: &Program) -> Option<classad::Ad> {
    classad::Ad::parse(&program.text, program.settings.form.native(), &program.settings.native())
        .ok()
}

#[test]
fn a_seed_decides_the_programs() {
    assert_eq!(sample(1, 50, Form::New), sample(1, 50, Form::New));
    assert_ne!(sample(1, 50, Form::New), sample(2, 50, Form::New));
    assert!(sample(1, 5000, Form::New).iter().all(|program| !program.text.contains(&b'\n')));
}

#[test]
fn most_programs_parse_and_most_attributes_are_no_error() {
    for &form in Form::VARIANTS {
        let ads: Vec<_> = sample(1, 3000, form).iter().filter_map(parsed).collect();
        assert!(ads.len() >= 2700, "{form}: {}", ads.len());
        let values = ads
            .iter()
            .flat_map(|ad| ad.names().map(|name| ad.evaluate(name, &Settings::default().native())));
        let is_error: Vec<_> = values.map(|value| value == Ok(Value::Error)).collect();
        assert!(is_error.iter().filter(|&&error| error).count() * 3 < is_error.len(), "{form}");
    }
}

#[test]
fn some_programs_are_deep_and_some_operands_nearly_equal() {
    let programs = sample(1, 40_000, Form::New);
    let counts: Vec<_> = programs
        .iter()
        .flat_map(|program| crate::repetition::runs(&program.text))
        .map(|run| run.count)
        .collect();
    for range in [24..170, 170..400, 402..1000, 1000..usize::MAX] {
        assert!(counts.iter().any(|count| range.contains(count)), "{range:?}");
    }
    let has_both = |first, second| {
        programs
            .iter()
            .any(|program| program.text.contains_str(first) && program.text.contains_str(second))
    };
    assert!(has_both("9007199254740992", "9007199254740994") && has_both("\"aé\"", "\"aÉ\""));
}

#[test]
fn every_function_and_operator_is_reached() {
    let listed: BTreeSet<_> = functions::FUNCTIONS.iter().map(|function| function.0).collect();
    assert_eq!(listed, classad::function_names().collect());
    let mut seen = BTreeSet::new();
    for tree in sample(1, 5000, Form::New).iter().filter_map(Node::of) {
        tree.visit(&mut |node| _ = seen.insert(name_key(&node.text)));
    }
    for word in listed
        .iter()
        .chain(BINARY_OPERATORS.iter().copied().flatten())
        .chain(&["?:", "? :", "~", "parent"])
    {
        assert!(seen.contains(word.to_lowercase().as_bytes()), "{word}");
    }
}

#[test]
fn a_tree_prints_as_text_with_the_same_tree_and_meaning() {
    for program in sample(3, 5000, Form::New) {
        let (Some(ad), Some(tree)) = (parsed(&program), Node::of(&program)) else { continue };
        let printed = Program::new(&program.settings, tree.print());
        assert_eq!(Node::of(&printed), Some(tree));
        assert_eq!(parsed(&printed).map(|ad| ad.to_string()), Some(ad.to_string()));
    }
}

#[test]
fn most_mutants_parse_and_differ() {
    let mut random = Rng::with_seed(1);
    let originals: Vec<_> = sample(1, 1000, Form::New)
        .into_iter()
        .filter(|program| parsed(program).is_some())
        .collect();
    let good = originals.iter().filter(|original| {
        mutate(original, &mut random)
            .is_some_and(|mutant| mutant != **original && parsed(&mutant).is_some())
    });
    assert!(good.count() * 10 >= originals.len() * 9);
}

#[test]
fn our_readers_follow_the_standards() {
    let read = |program: &Program| {
        let (form, settings) = (program.settings.form.native(), program.settings.native());
        classad::Ad::parse(&program.text, form, &settings).ok().map(|ad| ad.to_string())
    };
    let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
    for form in [Form::Json, Form::Xml].repeat(3000) {
        let program = program(&mut random, &Settings::default().with(Op::Evaluate, form));
        let Some(plain) = crate::syntax::markup::plain(&program) else { continue };
        let (as_written, plainly) = (read(&program), read(&plain));
        assert_eq!(as_written, plainly, "{}", program.text.as_bstr());
        valid += usize::from(plainly.is_some());
    }
    assert!(valid > 4000, "{valid}");
}

/// `Pool` is a second evaluator, so it is held to the first on generated policies.
#[test]
fn a_pool_gives_the_verdicts_of_single_matches() {
    use classad::{Ad, Expr, Match, Pool, Side};

    // Each tells other values apart than the verdict alone does.
    let probes = ["@", "isError(@)", "(@) is undefined", "size(string(@)) % 2", "(@) > 1"];
    let (mut random, mut verdicts) = (Rng::with_seed(1), [0; 2]);
    for round in 0..600 {
        let settings = varied(&mut random, &Settings::default()).with(Op::Match, Form::New);
        let native = settings.native().with_step_limit(20_000).with_random(|| 1 << 62);
        let probe = |ad: &mut Ad, random: &mut Rng| {
            let name = random.choice(["a", "b", "Rank", "Old"]).unwrap();
            ad.try_insert("Old", ad.get("Requirements")).unwrap();
            let text = random.choice(probes).unwrap().replace('@', name);
            ad.insert("Requirements", &text.parse::<Expr>().unwrap());
        };
        let mut ads: Vec<Ad> = std::iter::repeat_with(|| program(&mut random, &settings))
            .filter_map(|program| Ad::parse(program.ads().0, classad::Form::New, &native).ok())
            .take(16)
            .collect();
        ads.iter_mut().for_each(|ad| probe(ad, &mut random));
        // Slots mostly share their policy, and differ in the values that it reads.
        let (jobs, others) = ads.split_at(4);
        let slot = |(index, other): (usize, &Ad)| {
            let mut slot = others[index % (1 + round % 3)].clone();
            slot.extend(other.iter().filter(|(name, _)| [&b"Cpus"[..], b"x"].contains(name)));
            if round % 4 == 0 {
                slot.for_negotiation(Side::Right, &native).unwrap_or(slot)
            } else {
                slot
            }
        };
        let slots: Vec<_> = others.iter().enumerate().map(slot).collect();
        let pool = Pool::new(&slots);
        for job in jobs {
            for (row, (slot, verdict)) in slots.iter().zip(pool.matches(job, &native)).enumerate() {
                if let Ok(expected) = Match::new(job, slot, &native).is_symmetric() {
                    // A slow `regexp` counts by time, so a busy machine may use up the steps once.
                    let again = |_| pool.matches(job, &native).remove(row);
                    assert_eq!(
                        verdict.or_else(again).or_else(again),
                        Ok(expected),
                        "{job} {slot} {settings:?}"
                    );
                    verdicts[usize::from(expected)] += 1;
                }
            }
        }
    }
    assert!(verdicts.iter().all(|count| *count > 1000), "{verdicts:?}");
}

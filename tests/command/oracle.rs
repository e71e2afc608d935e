//! libclassad's crashes and hangs are answers, and its worker never outlives its parent.

use std::process::Stdio;

use crate::harness::{command, descendants, run, run_on, wait_until};

#[test]
fn a_crash_is_the_outcome_of_one_program() {
    let blow_up: String =
        (0..40).map(|n| format!("s{n}=strcat(s{0},s{0},s{0},s{0});", n + 1)).collect();
    let programs = format!(
        "[a=0?e:a]\n[b=1]\n[a=self[\"a\"]]\n[b=2]\n[a={{a,a}}]\n[b=3]\n[{blow_up}s40=\"{}\"]\n[b=4]\n",
        "x".repeat(4096)
    );
    for (engine, cycles) in [("libclassad", ["timeout", "crashed"]), ("rust", ["C1,1,aE"; 2])] {
        let ran =
            run_on(&["eval", "--canon", "--lines", "--engine", engine, "-"], programs.as_bytes());
        let mut lines: Vec<_> = ran.out.lines().collect();
        assert!(matches!(lines.remove(6), "too-large" | "timeout"), "{ran:?}");
        assert_eq!(
            lines,
            [cycles[0], "C1,1,bI1;", cycles[1], "C1,1,bI2;", "too-large", "C1,1,bI3;", "C1,1,bI4;"]
        );
    }
}

#[test]
fn no_worker_survives_a_killed_parent() {
    assert_eq!(run(&["eval", "--engine", "libclassad", "-e", "1"]).out, "1\n");
    let mut command = command(".", &["eval", "--engine", "libclassad"]);
    command.args(["-e", "[a=0?e:a]"].repeat(100));
    let mut parent = command.stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| descendants(parent.id()).len() == 2);
    let workers = descendants(parent.id());
    parent.kill().unwrap();
    parent.wait().unwrap();
    let is_gone = |id: &u32| {
        std::fs::read_to_string(format!("/proc/{id}/stat"))
            .map_or(true, |stat| stat.contains(") Z "))
    };
    wait_until(|| workers.iter().all(is_gone));
}

#[test]
fn the_two_encoders_give_the_same_bytes() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut programs = String::from("[a={a};b=[c=[];d={}];'é'=\"\\377\";B=real(\"nan\")]\n");
    for _ in 0..3000 {
        let reals = [
            f64::from_bits(random.u64(..) >> 1) % 1e308,
            random.f64() * 10_f64.powi(random.i32(-7..20)),
            random.i64(..) as f64,
        ];
        let [a, b, c] = reals.map(|real| if real.is_nan() { 0.0 } else { real });
        programs += &format!(
            "[a={a:?};b=-{b:?};c=relTime({c:?});d=absTime({},{});e={}]\n",
            random.i32(..),
            random.i32(0..),
            random.i64(..)
        );
    }
    let [ours, theirs] = ["rust", "libclassad"].map(|engine| {
        run_on(&["eval", "--canon", "--lines", "--engine", engine, "-"], programs.as_bytes()).out
    });
    assert_eq!(ours.lines().filter(|line| line.starts_with('C')).count(), 3001);
    ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
}

#[test]
fn a_missing_engine_is_a_failure_and_no_finding() {
    for (engine, advice) in [
        ("libclassad@x", "25.7.2"),
        ("libclassad:/nowhere", "libclassad.so"),
        ("java", "exec:COMMAND"),
    ] {
        let ran = run(&["check", "--right", engine, "-e", "1"]);
        assert!(ran.status == 2 && ran.err.contains(advice), "{ran:?}");
    }
}

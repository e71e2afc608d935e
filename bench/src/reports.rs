//! Compiles the C++ program of every bug in the committed ledger, runs it, and looks for the fault.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use classad_diff::internals::{
    Bug, Class, DEADLINE, Ledger, Mode, Outcome, Pair, Sought, Spec, Tolerance, Triage, Value,
    cpp_program, differences,
};
use classad_oracle::Installation;

use crate::command::{checkout, on_two_threads};

/// The status that `timeout` gives a program that it has ended.
const TIMED_OUT: i32 = 124;

fn compile(source: &str, release: &str, folder: &Path) -> Result<Installation> {
    let installation = Installation::release(release)?;
    std::fs::write(folder.join("bug.cc"), source)?;
    let mut compiler = Command::new("c++");
    compiler.current_dir(folder).args([
        "-std=c++20",
        "bug.cc",
        "-Wl,--allow-shlib-undefined",
        "-I",
    ]);
    compiler.arg(installation.headers()).args(installation.libraries());
    compiler.args(installation.has_old_strings().then_some("-D_GLIBCXX_USE_CXX11_ABI=0"));
    let output = compiler.arg("-L").arg(installation.library_directory()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(installation)
}

fn execute(class: Class, installation: &Installation, folder: &Path) -> Result<Output> {
    let deadline = DEADLINE.as_secs_f64().to_string();
    let wrapper: &[&str] = match class {
        // Some programs that count as endless do end, after a few seconds.
        Class::Timeout => &[&deadline],
        Class::Unstable => &["60", "valgrind", "--quiet"],
        Class::Leak => &["60", "valgrind", "--leak-check=full", "--show-leak-kinds=definite"],
        _ => &["3"],
    };
    let mut run = Command::new("timeout");
    run.args(wrapper).arg(folder.join("a.out")).current_dir(folder);
    Ok(run.env("LD_LIBRARY_PATH", installation.library_directory()).output()?)
}

/// The lines `PATH = VALUE` of a program's output.
fn printed_values(output: &str) -> impl Iterator<Item = (&str, Value)> {
    output.lines().filter_map(|line| {
        let (path, text) = line.split_once(" = ")?;
        let (code, settings) = (text.parse().ok()?, classad::Settings::new());
        Some((path, classad::Ad::new().evaluate_expr(&code, &settings).ok()?))
    })
}

/// Whether the output has what this side answers, in the first place where the two sides differ.
fn shows_answer(output: &str, outcomes: &[Outcome; 2], side: usize) -> bool {
    let is_rejected = output.lines().last() == Some("syntax error");
    let (Some(own), Some(other)) = (outcomes[side].value(), outcomes[1 - side].value()) else {
        return is_rejected == (outcomes[side] == Outcome::Rejected);
    };
    let Some(first) = differences(&own, &other, Tolerance::Exact).into_iter().next() else {
        return false;
    };
    let (mut whole, mut rest) = (first.path.clone(), first.path.clone());
    (1..=first.path.0.len()).any(|depth| {
        (whole.0, rest.0) = (first.path.0[..depth].into(), first.path.0[depth..].into());
        let mut lines = printed_values(output).filter(|(path, _)| *path == whole.to_string());
        match whole.find(&own) {
            // Not every value reads back: `absTime` keeps only 32 bits.
            Some(value)
                if output.replace('\n', "\\n").contains(&format!("{whole} = {value}\\n")) =>
            {
                true
            }
            // Their text tells NaN and -0.0 as `==` does not.
            Some(_) => lines.any(|(_, value)| {
                format!("{:?}", rest.find(&value)) == format!("{:?}", first.left.as_ref())
            }),
            None => depth == 1 && !is_rejected && lines.next().is_none(),
        }
    })
}

/// `Err` has the output of a program that does not show its fault.
fn try_one(bug: &Bug) -> Result<()> {
    let (case, folder) = (bug.worst_case(), tempfile::tempdir()?);
    let source = cpp_program(bug, case)?.context("it has no program")?;
    let installation = compile(&source, &case.engines[1].version, folder.path())?;
    let ran = execute(bug.class(), &installation, folder.path())?;
    let [output, errors] = [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let answers = || {
        let [left, right]: [Result<Spec>; 2] = case.engines.each_ref().map(|own| own.spec.parse());
        let mut triage = Triage::new(Pair::start(&left?, &right?)?, Tolerance::Exact);
        anyhow::Ok(
            triage.compare(&case.program()?, Sought::default(), Mode::PLAIN)?.results.outcomes(),
        )
    };
    let is_seen = match bug.class() {
        // A stack may fill more slowly or quickly than it did for the record.
        Class::Crash | Class::Timeout => {
            ran.status.signal().is_some() || ran.status.code().is_some_and(|code| code >= TIMED_OUT)
        }
        Class::Unstable if errors.contains("Invalid ") || errors.contains("uninitialised") => true,
        // valgrind does not object to garbage that was once written, such as an old address.
        Class::Unstable => {
            let right = answers()?[0].value().context("our engine has no answer")?;
            printed_values(&output)
                .any(|(name, value)| right.get(name).is_some_and(|own| *own != value))
        }
        Class::Leak => {
            // What the library allocates as it starts is no leak of this program's.
            let records = errors.split("are definitely lost").skip(1);
            records.into_iter().any(|stack| stack.contains("main") && !stack.contains("Reconfig"))
        }
        Class::SelfCheck => {
            let stack = case.cause.as_ref().and_then(|cause| cause.stack.as_ref());
            stack.is_some_and(|stack| output.contains(&stack.functions[0]))
        }
        Class::Relation => {
            let outcomes = answers()?;
            (0..2).all(|side| shows_answer(&output, &outcomes, side))
        }
        Class::Value | Class::Acceptance => {
            ran.status.success() && shows_answer(&output, &answers()?, 1)
        }
        Class::Panic | Class::Encoding | Class::Missing => false,
    };
    ensure!(is_seen, "{}\n{output}{errors}", ran.status);
    Ok(())
}

/// With `only`, just the bugs that have those ids.
pub fn run(only: &[String]) -> Result<()> {
    let ledger = Ledger::open(checkout().join("findings"))?;
    let bugs: Vec<_> =
        ledger.bugs().filter(|bug| only.is_empty() || only.contains(&bug.id)).collect();
    let failures = on_two_threads(|thread| {
        let failure = |bug: &&Bug| {
            try_one(bug).err().map(|why| format!("{} {}\n{why:#}", bug.id, bug.title()))
        };
        Ok(Vec::from_iter(bugs.iter().skip(thread).step_by(2).filter_map(failure)))
    })?;
    let failures = failures.concat();
    println!("{} of {} C++ programs show their fault", bugs.len() - failures.len(), bugs.len());
    ensure!(failures.is_empty(), "these do not:\n{}", failures.join("\n"));
    Ok(())
}

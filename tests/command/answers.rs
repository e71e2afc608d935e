//! Tables of `program<TAB>answer`. Both engines must give each answer, so the tables cannot
//! drift from the reference.

use crate::harness::{Ran, program_file, rows, run_on};

fn assert_lines(table: &str, wrap: fn(&str) -> String, read: fn(&Ran) -> Vec<String>) {
    let programs: String = rows(table).map(|(program, _)| wrap(program) + "\n").collect();
    for engine in ["rust", "libclassad"] {
        let arguments =
            ["eval", "--json", "--now", "1700000000", "--lines", "--engine", engine, "-"];
        let answers = read(&run_on(&arguments, programs.as_bytes()));
        assert_eq!(answers.len(), rows(table).count());
        for ((program, expected), answer) in rows(table).zip(answers) {
            assert_eq!(answer, expected, "{engine}: {program}");
        }
    }
}

fn values(ran: &Ran) -> Vec<String> {
    let text = |row: &serde_json::Value| {
        row["value"].as_str().or(row["outcome"].as_str()).unwrap().to_owned()
    };
    ran.json().as_array().unwrap().iter().map(text).collect()
}

#[test]
fn expressions() {
    let bare = |ran: &Ran| {
        let inner = |value: String| {
            value.strip_prefix("[a = ").map_or(value.clone(), |rest| rest[..rest.len() - 1].into())
        };
        values(ran).into_iter().map(inner).collect()
    };
    assert_lines(
        include_str!("../../engine/tests/answers/expressions.tsv"),
        |text| format!("[a={text}]"),
        bare,
    );
}

#[test]
fn publicly_reported_bugs() {
    assert_lines(include_str!("../../engine/tests/answers/reported.tsv"), str::to_owned, values);
}

#[test]
fn programs_with_settings() {
    for (program, expected) in rows(include_str!("../../engine/tests/answers/programs.tsv")) {
        let text = program_file(program);
        for engine in ["rust", "libclassad"] {
            let ran = run_on(&["eval", "--json", "--engine", engine, "-"], text.as_bytes());
            assert_eq!(values(&ran), [expected], "{engine}: {program}");
        }
    }
}

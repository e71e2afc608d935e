//! Faults of libclassad in disguise. Each must get the name that its plainest case has.

use crate::harness::{program_file, rows, run_on};

#[test]
fn a_known_fault_keeps_its_name() {
    for (program, name) in rows(include_str!("../signatures.tsv")) {
        let ran = run_on(&["reduce", "--exact", "-"], program_file(program).as_bytes());
        assert_eq!(ran.err.lines().last(), Some(name), "{program}");
    }
}

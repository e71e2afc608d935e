//! A self-check that can never fail would pass for a sound library. So each one is shown to fail on
//! a copy of libclassad with one jump inverted, and to leave the answer alone.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use classad_oracle::{Answer, Form, Installation, Memory, Operation, Oracle, Request, Status};
use serde_json::{Value, json};

use crate::harness::{CHECKOUT, PROGRAM, run_on};

/// The jumps are those of conda-forge's build of this release.
const RELEASE: &str = "25.7.2";

/// What a jump does to the answer, apart from failing the check.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Same,
    Differs,
}

/// The offset of a jump's condition, a request, the check that then fails, and the answer.
#[rustfmt::skip]
fn table() -> Vec<(usize, Request<'static>, &'static str, Effect)> {
    use Effect::{Differs, Same};
    let (json, stream) = (asking(Operation::PrintJson, "[a=1;b=2]", ""), asking(Operation::Stream, "[a=1]", "[b=2]"));
    let of_two = |operation| asking(operation, "[Requirements=TARGET.a>1]", "[a=2;Requirements=true]");
    // `insert(first, a, 1)`, and then `copyFromChain(second, first)`, as edit.h reads them.
    let insert = asking(Operation::Edit, "insert\x000\x000\0a\0[a=1]\0", "");
    let copy = asking(Operation::Edit, "insert\x000\x000\0a\0[a=1]\0copyFromChain\x001\x000\0\0\0", "");
    vec![
        (0x2d926, asking(Operation::PrintNew, "[a=x]", ""), "a copy differs from its original", Same),
        (0x805a7, asking(Operation::PrintNew, "[a=1+x]", ""), "a projection changes the text", Same),
        (0x6ea67, json, "a layout changes the text", Differs),
        (0x6e9e0, json, "the layout for one line has several", Differs),
        (0x305ca, cached("a = 1 + x"), "two ads do not share a cached expression", Same),
        (0x3074c, cached("a = 1 + x"), "the cache changes what an expression equals", Same),
        (0x3295d, cached("a = x\nb = x"), "the cache changes whether two attributes are equal", Same),
        (0x30724, cached("a = 1 + x\nb = 2 + y"), "the cache makes two different attributes equal", Same),
        (0x8d2bf, stream, "two ways to parse an ad differ", Same),
        (0x8e14c, stream, "two ways to read a stream differ", Same),
        (0x37dd3, copy, "a change to an ad reports a failure", Differs),
        (0x377b5, insert, "a change to an ad reports another result than it has", Same),
        (0x3def2, insert, "two ways to change an ad differ", Same),
        (0x7cc30, asking(Operation::Significant, "[a=1+2]", ""), "only the second evaluator aborts", Differs),
        (0x77558, of_two(Operation::Match), "an ad has not left its match", Same),
        (0x77888, of_two(Operation::Negotiate), "an alias names another ad", Same),
        (0x77767, of_two(Operation::Negotiate), "an ad is not as it was before it was optimised", Same),
        (0x78a69, of_two(Operation::Negotiate), "optimising reports another result than it has", Same),
    ]
}

fn asking(operation: Operation, ad: &'static str, partner: &'static str) -> Request<'static> {
    Request { operation, partner: partner.as_bytes(), ..Request::new(ad.as_bytes()) }
}

fn cached(lines: &'static str) -> Request<'static> {
    Request { form: Form::Long, cache: true, ..asking(Operation::PrintNew, lines, "") }
}

fn start(installation: &Installation) -> Oracle {
    Oracle::start(Path::new(PROGRAM), installation, &[], || false).unwrap()
}

fn ask(oracle: &mut Oracle, request: Request<'_>) -> Answer {
    oracle.ask(&[request]).unwrap().remove(0)
}

fn mutant(stock: &Installation, jump: usize, prefix: &Path) -> Installation {
    let (lib, name) = (prefix.join("lib"), format!("libclassad.so.{RELEASE}"));
    let mut bytes = fs::read(stock.library_directory().join(&name)).unwrap();
    assert!(matches!(bytes[jump], 0x70..=0x8f), "this is another build of the library");
    bytes[jump] ^= 1;
    fs::create_dir(&lib).unwrap();
    symlink(stock.headers(), prefix.join("include")).unwrap();
    fs::write(lib.join(&name), bytes).unwrap();
    symlink(&name, lib.join("libclassad.so")).unwrap();
    for file in stock.library_directory().read_dir().unwrap().flatten() {
        if !file.file_name().as_encoded_bytes().starts_with(b"libclassad.") {
            symlink(file.path(), lib.join(file.file_name())).unwrap();
        }
    }
    Installation::at(prefix).unwrap()
}

#[test]
fn each_check_fails_on_a_mutant_and_the_answer_still_comes() {
    let stock = Installation::release(RELEASE).unwrap();
    let mut sound = start(&stock);
    for (jump, request, check, effect) in table() {
        let wanted = ask(&mut sound, request);
        assert_eq!((wanted.status, &*wanted.failed_checks), (Status::Value, &[][..]), "{check}");
        let prefix = tempfile::tempdir().unwrap();
        let got = ask(&mut start(&mutant(&stock, jump, prefix.path())), request);
        assert!(got.failed_checks.iter().any(|failed| failed == check), "{check}: {got:?}");
        assert!(got.failed_checks.is_sorted_by(|first, second| first < second), "{got:?}");
        let seen = if got.bytes == wanted.bytes { Effect::Same } else { Effect::Differs };
        assert_eq!((got.status, seen), (Status::Value, effect), "{check}");
    }
}

#[test]
fn the_table_has_every_check_of_the_shim() {
    let mut messages = BTreeSet::new();
    for file in Path::new(CHECKOUT).join("oracle/shim").read_dir().unwrap().flatten() {
        let source = fs::read_to_string(file.path()).unwrap().replace("bool expect(", "");
        for rest in source.split("expect(").skip(1) {
            let call = rest.split(';').next().unwrap();
            let strings = call.split('"').skip(1).step_by(2);
            let sentences: Vec<_> = strings.filter(|text| text.contains(' ')).collect();
            assert!(!sentences.is_empty(), "write the message in the call: expect({call}");
            messages.extend(sentences.into_iter().map(String::from));
        }
    }
    assert_eq!(messages, table().into_iter().map(|(_, _, check, _)| check.into()).collect());
}

#[test]
fn a_failure_on_the_stock_library_is_no_leak_and_ends_with_its_request() {
    let mut oracle = start(&Installation::release(RELEASE).unwrap());
    let table = [
        (
            cached("a = (0)\nb = (0)\nc = (0)"),
            "the cache changes whether two attributes are equal",
            "S29,[ a = (0); b = (0); c = (0) ]",
        ),
        (
            asking(Operation::Significant, "[a=0;b=0?unresolved(a,0):0]", ""),
            "only the second evaluator aborts",
            "C2,1,aI0;1,bE",
        ),
    ];
    for (request, check, value) in table {
        for memory in [Memory::Tracked, Memory::Stock, Memory::Poisoned] {
            let answer = ask(&mut oracle, Request { memory, ..request });
            assert_eq!((answer.status, &*answer.bytes), (Status::Value, value.as_bytes()));
            assert_eq!(answer.failed_checks, [check]);
            assert!(memory != Memory::Stock || !answer.may_leak, "{check}");
        }
        assert!(ask(&mut oracle, Request::new(b"[a=1]")).failed_checks.is_empty());
    }
}

#[test]
fn serve_sends_failed_checks_and_no_message_for_a_signal() {
    let response = |op: &str, ad: &str| {
        let request = json!({
            "id": 1, "op": op, "ad": BASE64_STANDARD.encode(ad),
            "form": "new", "dialect": "compatible", "now": 0, "tz": "UTC",
        });
        let input = format!("{{\"protocol\":1}}\n{request}\n");
        let words = ["serve", "--engine", &format!("libclassad@{RELEASE}")];
        let said = run_on(&words, input.as_bytes()).exits(0).out;
        serde_json::from_str::<Value>(said.lines().last().unwrap()).unwrap()
    };
    let failed = response("evaluate-significant", "[a=0;b=0?unresolved(a,0):0]");
    assert_eq!(failed["outcome"], "value");
    assert_eq!(failed["failed_checks"], json!(["only the second evaluator aborts"]));
    assert_eq!(
        response("evaluate", r#"[a=self["a"]]"#),
        json!({"id": 1, "outcome": "crashed", "message": ""})
    );
}

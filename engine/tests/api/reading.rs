//! Files as people save them.

use std::io::Write;

use classad::{Reader, Settings, Value};

/// Each ad's `A`, or the first line of its error.
fn read(bytes: &[u8]) -> Vec<String> {
    let settings = Settings::new();
    let describe = |ad: Result<classad::Ad, classad::ReadError>| match ad
        .map(|ad| ad.evaluate("A", &settings).unwrap())
    {
        Ok(Value::String(bytes)) => bytes.escape_ascii().to_string(),
        Ok(value) => format!("{value:?}"),
        Err(error) => error.to_string().lines().next().unwrap().into(),
    };
    Reader::new(bytes, &settings).map(describe).collect()
}

const FILES: [&str; 9] = [
    "\n\n-- Schedd: ap : <192.0.2.1:9618> @ 01/01\nA = \"x\"\n# note\nB = 1\n \n\nA = \"y\"",
    "A = \"x\"\n*** Offset = 0 ClusterId = 1\nA = \"y\"\n*** Offset = 9 ClusterId = 2\n",
    "[\n  A = \"x\"; /* ] */\n]\n// [\n[ B = \"]\"; A = \"y\" ]\n",
    "-- Schedd: ap\n{\n[\n  A = \"x\"\n]\n,\n[\n  A = \"y\"\n]\n}\n",
    "[\n{\n  \"A\": \"x\"\n}\n,\n{\n  \"B\": {\"}\": []}, \"A\": \"y\"\n}\n]\n",
    "[{\"A\":\"x\"},{\"A\":\"y\"}]",
    "{\"A\":\"x\"}\n{\"A\":\"\\/Expr(\\\"y\\\")\\/\"}\n",
    "<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n<c><a n=\"A\"><s>x</s></a></c>\n<!-- <c> -->\n<c><a n=\"B\"><c/></a><a n='A'><s>y</s></a></c>\n</classads>\n",
    "<c><a n=\"A\"><s>&#120;</s></a></c><c><a n=\"A\"><s><![CDATA[y]]></s></a></c>",
];

#[test]
fn every_form_survives_every_way_of_saving() {
    for file in FILES {
        let utf16 = |order: fn(u16) -> [u8; 2]| {
            format!("\u{FEFF}{file}").encode_utf16().flat_map(order).collect()
        };
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(file.as_bytes()).unwrap();
        let saved: [Vec<u8>; 7] = [
            file.into(),
            file.replace('\n', "\r").into(),
            file.replace('\n', "\r\n").into(),
            format!("\u{FEFF}{file}").into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            gzip.finish().unwrap(),
        ];
        saved
            .iter()
            .for_each(|bytes| assert_eq!(read(bytes), ["x", "y"], "{}", bytes.escape_ascii()));
    }
}

#[test]
fn utf16_without_a_mark_is_refused() {
    for file in FILES {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let answers = read(&file.encode_utf16().flat_map(order).collect::<Vec<_>>());
            let names_the_cause = |error: &str| error.contains("without a byte-order mark");
            assert!(matches!(&answers[..], [error] if names_the_cause(error)), "{answers:?}");
        }
    }
}

#[test]
fn strings_mean_what_their_standards_say() {
    assert_eq!(read(b"A = \"caf\xE9\""), ["caf\\xe9"]);
    assert_eq!(read(br#"{"A":"\u00e9\ud83d\ude00"}"#), ["\\xc3\\xa9\\xf0\\x9f\\x98\\x80"]);
    assert_eq!(read(b"<c><a n=\"A\"><s>&quot;&amp;lt;</s></a></c>"), ["\\\"&lt;"]);
    assert_eq!(read(br#"{"A":10000000000000000000}"#), ["1e19"]);
}

#[test]
fn a_bad_ad_does_not_take_the_others_with_it() {
    let cases: [(&[u8], &str); 7] = [
        (b"A = \"x\"\n\nA = 1 +\n\nA = \"y\"", "3:8: expected an operand"),
        (b"[A=\"x\"]\n[A=(1]\n[A=\"y\"]", "2:6: expected `)`"),
        (b"[A=\"x\"]\n[A=1;\n[A=\"y\"]", "3:1: expected an attribute's name"),
        (b"[A=\"x\"]\n[A=\"open]\n[A=\"y\"]", "2:4: this quote is never closed"),
        (b"[A=\"x\"] [A=\xC3\xA9] [A=\"y\"]", "1:12: this character is not part of the language"),
        (b"{\"A\":\"x\"}\n{\"A\":1\n{\"A\":\"y\"}", "3:1: expected `,` or `}`"),
        (
            b"<c><a n=\"A\"><s>x</s></a></c>\n<c>\xE9</c>\n<c><a n=\"A\"><s>y</s></a></c>",
            "2:4: this byte is not UTF-8, as XML must be",
        ),
    ];
    for (file, error) in cases {
        assert_eq!(read(file), ["x", error, "y"]);
    }
}

#[test]
fn what_is_no_file_of_ads_says_why() {
    assert_eq!(read(b" \n"), ["no ads found"]);
    assert_eq!(
        read(b"[{\"A\":\"x\"},")[1],
        "1:1: the file breaks off before its list of ads is closed"
    );
    assert!(read(b"\x28\xB5\x2F\xFD....")[0].contains("zstd"));
    let endless = Reader::new(std::io::repeat(b'a'), &Settings::new())
        .map(|ad| ad.unwrap_err().to_string())
        .collect::<Vec<_>>();
    assert_eq!(endless, ["1:1: the ad is larger than the limit of 64 MiB"]);
}

#[test]
fn dashes_and_semicolons_stand_between_ads() {
    for file in [
        "A = \"x\"\n-\nA = \"y\"\n-",
        "A = \"x\"\r\n------ \r\nA = \"y\"\r\n",
        "[A = \"x\"];\n[A = \"y\"];\n",
        "{\"A\":\"x\"};{\"A\":\"y\"}",
    ] {
        assert_eq!(read(file.as_bytes()), ["x", "y"], "{file}");
    }
    assert_eq!(read(b"A = Total\n- Used\n"), ["2:7: expected `=` after the attribute's name"]);
}

#[test]
fn an_empty_queue_can_be_no_ads() {
    let settings = Settings::new();
    let count = |file: &str| Reader::new(file.as_bytes(), &settings).allow_empty().count();
    for file in ["", "[]", "[\n]\n", "-- Schedd: ap\n", "<classads></classads>"] {
        assert_eq!(count(file), 0, "{file}");
        assert_eq!(read(file.as_bytes()), ["no ads found"]);
    }
    assert_eq!(count("<classads>"), 1, "a file that breaks off is still an error");
}

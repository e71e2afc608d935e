//! The kinds of errors, and the strict reading of the long form.

use classad::{Ad, Form, ParseErrorKind, PrintErrorKind, ReadError, Reader, Settings};

#[test]
fn a_parse_error_has_a_kind() {
    for (text, form, kind) in [
        ("[a = 1 +]", Form::New, ParseErrorKind::Syntax),
        ("[a = 1 + \n", Form::New, ParseErrorKind::UnexpectedEnd),
        ("[a = \"b]", Form::New, ParseErrorKind::UnexpectedEnd),
        (r#"{"a": [1,"#, Form::Json, ParseErrorKind::UnexpectedEnd),
        ("['' = 1]", Form::New, ParseErrorKind::InvalidName),
        ("'a' = 1", Form::Long, ParseErrorKind::InvalidName),
        (&format!("[a = {}", "(".repeat(1001)), Form::New, ParseErrorKind::Limit),
    ] {
        assert_eq!(Ad::parse(text, form, &Settings::new()).unwrap_err().kind(), kind, "{text}");
    }
}

#[test]
fn a_print_error_names_its_attribute() {
    let error = Ad::from_iter([("a", "1\n2")]).print(Form::Long).unwrap_err();
    assert_eq!(error.kind(), &PrintErrorKind::Attribute("a".into()));
}

#[test]
fn the_strict_long_form_rejects_what_would_be_misread() {
    let (usual, strict) = (Settings::new(), Settings::new().with_strict_long_form(true));
    for (line, kind, column) in [
        ("b = 2,048", ParseErrorKind::Syntax, 6),
        ("b = c ? 1 : 2 3", ParseErrorKind::Syntax, 15),
        ("b = 1\0 + 1", ParseErrorKind::Syntax, 6),
        ("&& b = 1", ParseErrorKind::InvalidName, 1),
        ("b\t= 1", ParseErrorKind::InvalidName, 1),
        ("MY.b = 1", ParseErrorKind::InvalidName, 1),
        ("A = 2", ParseErrorKind::RepeatedName, 1),
    ] {
        let text = format!("a = 1\n{line}\n");
        assert!(Ad::parse(&text, Form::Long, &usual).is_ok(), "{line}");
        let file = format!("z = 0\n\n{text}\nz = 1\n");
        let [Ok(_), Err(ReadError::Parse(error)), Ok(_)] =
            &Reader::new(file.as_bytes(), &strict).collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        assert_eq!((error.kind(), error.line(), error.column()), (kind, 4, column), "{line}");
    }
    let clean = "# note\r\n a = \"c:\\dir\\\"\r\nuser:stat=b + 1  \r\n";
    assert_eq!(Ad::parse(clean, Form::Long, &strict), Ad::parse(clean, Form::Long, &usual));
}

#[test]
fn a_feature_that_is_off_is_named() {
    let settings = Settings::new();
    let xml = Ad::parse("<c></c>", Form::Xml, &settings).err().map(|error| error.kind());
    assert_eq!(xml, (!cfg!(feature = "xml")).then_some(ParseErrorKind::UnsupportedForm));
    assert_eq!(Ad::new().print(Form::Xml).is_ok(), cfg!(feature = "xml"));
    let gzip = Reader::new(&b"\x1F\x8B\x08\0"[..], &settings).next().unwrap().unwrap_err();
    assert_eq!(gzip.to_string().contains("feature `gzip`"), !cfg!(feature = "gzip"));
}

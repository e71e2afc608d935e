//! What a checked reader says about files that were wrapped, quoted, re-saved or pasted.

use classad::{ReadError, Reader, Settings};

/// How many ads parse, and the warnings.
fn check(file: &str) -> (usize, Vec<String>) {
    let settings = Settings::new();
    let mut reader = Reader::new(file.as_bytes(), &settings).checked();
    let ads = reader.by_ref().flatten().count();
    (ads, reader.warnings().iter().map(ToString::to_string).collect())
}

/// A file, the ads in it that parse, and the line and some words of its one warning. Wherever a
/// value could leak, it is `hunter`.
const DAMAGED: &[(&str, usize, u64, &str)] = &[
    ("A = x\n&& Cpus >= 8\n", 1, 2, "`&& Cpus >` is no name"),
    ("A = x\n>= 8\n", 1, 2, "`>` is no name"),
    ("A = x\n&& \"hunter\" >= B\n", 1, 2, "the text before the `=` is no name"),
    ("A = \"my\nold hunter = B\n", 0, 2, "the text before the `=` is no name"),
    ("  1  A = 1\n", 1, 1, "is no name"),
    ("A += 1\n", 1, 1, "is no name"),
    ("A = 1\n+B = \"hunter\"\n", 1, 2, "`+`"),
    ("My.B = 1\n", 1, 1, "`MY.`"),
    ("A\t= 1\n", 1, 1, "a tab"),
    ("A\u{A0}= 1\n", 1, 1, "beyond ASCII"),
    ("\x1b[1mA\x1b[0m = 1\n", 1, 1, "control character"),
    ("> A = \"hunter\"\n", 1, 1, "mail"),
    (">> [\n", 0, 1, "mail"),
    ("A = 1\n\nB = \"x\" hunter\n", 2, 3, "rest of the line"),
    ("A = x &amp;&amp; y\n", 1, 1, "rest of the line"),
    ("A =3D 1\n", 1, 1, "rest of the line"),
    ("A = 1\0 + 1\n", 1, 1, "rest of the line"),
    ("<c>\n<a n=\"A\"><e>x &gt; 1 hunter</e></a></c>", 1, 2, "rest of the line"),
    ("A = 1\nB = 2\na = \"hunter\"\n", 1, 3, "repeated"),
    ("[A = 1;\n a = 2]", 1, 2, "repeated"),
    ("\n{\"A\": 1, \"A\": 2}", 1, 2, "repeated"),
    ("A = 1\n\nB = 2\n\nC = 3\n", 3, 1, "(also lines 3, 5) a blank line ends an ad"),
    ("A = 1\n  \nB = 2\n", 2, 2, "line of spaces"),
    ("A = 1\nB = “hunter”\n", 0, 2, "smart quotes"),
    ("[A = 1;\nB = “hunter”]", 0, 2, "smart quotes"),
    ("{“A”: 1}", 0, 1, "smart quotes"),
    ("[A = 1; /* \" */\nB = \"my\nhunter\"]", 1, 2, "line break"),
    ("{\"A\": \"my\nhunter\"}", 1, 1, "line break"),
    ("<c><a n=\"A\"><s>my\nhunter</s></a></c>", 1, 1, "line break"),
    ("{\"A\": 1}\n{\"A\": [\"/Expr(hunter)/\"]}", 2, 2, "lost its backslashes"),
    ("<c><a n=\"A\"><i>2,048</i></a></c>", 1, 1, "misread"),
    ("<c><a n=\"A\"><r>0,5</r></a></c>", 1, 1, "misread"),
    ("<c><a n=\"A\"><b v=\"true\"/></a></c>", 1, 1, "misread"),
    ("A = 1\n- slot1\nA = 2\n", 2, 2, "cron"),
    ("alice@ap:~/jobs$ TOKEN=hunter condor_q -long\nA = 1\n", 1, 1, "prompt"),
    ("(base) [root@ap ~]# condor_q -json\n[\n{\"A\": 1}\n]\n", 1, 1, "prompt"),
    ("[\n{\"A\": 1}\n]\n[alice@ap ~]$ ", 1, 4, "prompt"),
    ("A = 1\n$ cat second.ad\nA = 2\n", 2, 2, "prompt"),
    ("-bash-4.2$ cat ads\n[A = 1]\n", 1, 1, "prompt"),
    ("alice@mac ~ % cat ads\n<c></c>\n", 1, 1, "prompt"),
    ("PS C:\\Users\\alice> condor_q -long\r\nA = 1\r\n", 1, 1, "prompt"),
];

#[test]
fn damage_is_named_with_its_line_and_without_values() {
    for &(file, ads, line, words) in DAMAGED {
        let (parsed, warnings) = check(file);
        let [warning] = &warnings[..] else { panic!("{file:?} gives {warnings:?}") };
        assert_eq!(parsed, ads, "{file:?}");
        assert!(warning.starts_with(&format!("{line}: ")), "{file:?} gives {warning}");
        assert!(warning.contains(words) && !warning.contains("hunter"), "{file:?} gives {warning}");
    }
}

#[test]
fn what_htcondor_prints_gives_no_warning() {
    for file in [
        "user:stat = 1\nGpu-1.Memory = 2\n_condor_X = \"a = b; “c” $ \"\n",
        "A = \"C:\\dir\\\"\r\nB = x ?: 1 > 8 // why\r\n# C = 1 2\r\n",
        "Owner = \"a\"\n\nOwner = \"b\"\n\nOwner = \"c\"\n\n",
        "A = 1  \nB = 2  \n       \nA = 3  \n",
        "A = 1\n-\nA = 2\n*** Offset = 0\nA = 3\n",
        "[ // alice@ap $ it's\nA = \"/Expr(x)/\"; B = [A = 1] ]",
        "{\"A\": \"\\/Expr(x)\\/\", \"B\": \"say \\\"/Expr(x)/\\\"\\n\"}",
        "<!-- by alice@ap --> <c><a n=\"A\"><r>1.5E+00</r></a><a n=\"B\"><b v=\"f\"/></a></c>",
    ] {
        let (ads, warnings) = check(file);
        assert!(ads > 0 && warnings.is_empty(), "{file:?} gives {ads} ads and {warnings:?}");
    }
}

#[test]
fn a_problem_on_every_line_is_one_short_warning() {
    let (ads, warnings) = check(&"A = 4 GB\n\n".repeat(1000));
    assert_eq!((ads, warnings.len()), (1000, 1));
    assert!(warnings[0].starts_with("1: (also lines 3, 5, 7, 9, 11, 13, 15 and 992 more) "));
}

#[test]
fn other_kinds_of_file_are_named() {
    let settings = Settings::new();
    let kind = |file: &str| match &Reader::new(file.as_bytes(), &settings)
        .checked()
        .collect::<Vec<_>>()[..]
    {
        [Err(ReadError::NotAds(kind))] => *kind,
        _ => "ads",
    };
    for (file, words) in [
        ("$ cat log\n005 (1.000.000) 01/02 03:04:05 Job terminated.\n", "event log"),
        ("Cluster = 1\n...\n001 (1.-01.000) 01/02 03:04:05 Job executing\n", "event log"),
        ("105\n103 1.0 Args \"a=b\"\n106\n", "job_queue.log"),
        ("# Configuration from machine: ep\nSTART = true\n", "configuration"),
        ("# condor_config_val $CondorVersion: 25.7.2 $\nSTART = true\n", "configuration"),
        ("use ROLE : Execute\n", "configuration"),
        ("START = $(SMALL)\n", "configuration"),
        ("executable = run\n+Kind = 1\nqueue 3\n", "submit"),
        ("Name = \"x\"\nCmd = /bin/true\n", "ads"),
        ("START = true\nRANK = \"$(X)\"\n", "ads"),
    ] {
        assert!(kind(file).contains(words), "{file:?} is {}", kind(file));
    }
}

#[test]
fn a_reader_that_is_not_checked_reads_all_that_parses() {
    let (file, settings) = ("# Configuration from machine: ep\nA = 4 GB\n", Settings::new());
    let mut reader = Reader::new(file.as_bytes(), &settings);
    assert_eq!(reader.by_ref().flatten().count(), 1);
    assert!(reader.warnings().is_empty());
}

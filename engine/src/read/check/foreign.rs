//! HTCondor's other files, which have enough lines like `Name = value` to be mistaken for ads.

use bstr::ByteSlice;

use super::pasted::is_prompt;

const CONFIGURATION: &str = "HTCondor configuration";
/// How `condor_config_val` starts with `-dump`, and with `-summary`.
const DUMP_HEADINGS: [&str; 2] = ["# Configuration from machine", "# condor_config_val "];

/// What kind of file starts with `head`, if it is one that holds no ads.
pub(in crate::read) fn kind(head: &[u8]) -> Option<&'static str> {
    let all = || head.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let is_remark = |line: &&[u8]| line.starts_with(b"#") || is_prompt(line);
    let is_heading =
        |line: &[u8]| DUMP_HEADINGS.iter().any(|heading| line.starts_with_str(heading));
    if all().take_while(is_remark).any(is_heading) {
        return Some(CONFIGURATION);
    }
    let lines: Vec<_> = all().filter(|line| !is_remark(line)).collect();
    let first = lines.first()?;
    // A log that was cut, as by `tail`, starts inside an event.
    let starts_an_event = |pair: &[&[u8]]| pair[0] == b"..." && is_event(pair[1]);
    if b"[{<".contains(&first[0]) {
        None
    } else if is_event(first) || lines.windows(2).any(starts_an_event) {
        Some("a job event log")
    } else if lines.iter().take(3).all(|line| is_queue_entry(line)) {
        Some("a transaction log such as the schedd's job_queue.log")
    } else if is_submit_file(&lines) {
        Some("a submit description")
    } else {
        is_configuration(&lines).then_some(CONFIGURATION)
    }
}

/// `000 (012.000.000) 2025-01-02 03:04:05 Job submitted …`
fn is_event(line: &[u8]) -> bool {
    let is_job = |job: &[u8]| job.iter().all(|byte| byte.is_ascii_digit() || b".-".contains(byte));
    let job = line.get(3..).and_then(|rest| rest.strip_prefix(b" (")?.split_once_str(") "));
    job.is_some_and(|(job, _)| line[..3].iter().all(u8::is_ascii_digit) && is_job(job))
}

/// `103 1.0 ProcId 0`, or `105` and `106`, which stand around a transaction.
fn is_queue_entry(line: &[u8]) -> bool {
    match line {
        b"105" | b"106" => true,
        [b'1', b'0', b'1'..=b'4', b' ', rest @ ..] => first_word(rest).contains(&b'.'),
        _ => line.starts_with(b"107 ") && line.contains_str(" CreationTimestamp "),
    }
}

fn first_word(line: &[u8]) -> &[u8] {
    &line[..line.find_byteset(" \t=").unwrap_or(line.len())]
}

fn is_submit_file(lines: &[&[u8]]) -> bool {
    let starts = |line: &[u8], word: &str| first_word(line).eq_ignore_ascii_case(word.as_bytes());
    lines.iter().any(|line| starts(line, "queue") && !line.contains(&b'='))
        && lines.iter().any(|line| starts(line, "executable") || starts(line, "universe"))
}

/// It has syntax that no ad has, and mostly names in capitals. The second condition keeps one bad
/// line, such as `Cmd = /bin/true`, from condemning a file of ads.
fn is_configuration(lines: &[&[u8]]) -> bool {
    let is_directive = |line: &[u8]| {
        let word = first_word(line).to_ascii_lowercase();
        matches!(&word[..], b"use" | b"include") && line.contains(&b':') && !line.contains(&b'=')
    };
    let has_own_syntax = |line: &&[u8]| match line.split_once_str("=") {
        Some((name, value)) => {
            let unquoted = value.split_str("\"").next().unwrap_or(value).trim_ascii();
            let is_path = matches!(unquoted, [b'/', b'a'..=b'z', ..]);
            name.ends_with(b"@") || unquoted.contains_str("$(") || is_path || unquoted == b"*"
        }
        None => is_directive(line),
    };
    let names = || lines.iter().filter(|line| line.contains(&b'=')).map(|line| first_word(line));
    let in_capitals = |name: &&[u8]| name.len() > 2 && !name.iter().any(u8::is_ascii_lowercase);
    lines.iter().any(has_own_syntax) && 2 * names().filter(in_capitals).count() >= names().count()
}

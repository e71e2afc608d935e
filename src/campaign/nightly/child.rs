//! The child processes of a nightly run. They log to a file, and never outlive the run.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// A shell script that runs its arguments, and kills its own process group when standard input
/// closes. That pipe closes even if we are killed, and the group includes the fuzz target that
/// `cargo fuzz` starts.
const TETHER: &str = r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) & exec "$@" 3<&-"#;
const QUOTED_LINES: usize = 12;
const QUOTED_BYTES: u64 = 2000;

pub struct Child<'c> {
    pub command: Command,
    log: PathBuf,
    interrupt: &'c AtomicBool,
}

impl<'c> Child<'c> {
    pub fn new(program: PathBuf, log: PathBuf, interrupt: &'c AtomicBool) -> Self {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", TETHER, "sh"]).arg(program).process_group(0).stdin(Stdio::piped());
        Child { command, log: log.with_added_extension("log"), interrupt }
    }

    /// Its standard output, if it ends with one of these statuses.
    pub fn output(&mut self, statuses: &[i32]) -> Result<Vec<u8>> {
        let log = File::create(&self.log)
            .with_context(|| format!("cannot write {}", self.log.display()))?;
        let (mut stdout, mut output) = (tempfile::tempfile()?, Vec::new());
        let mut process = self.command.stdout(stdout.try_clone()?).stderr(log).spawn()?;
        let tether = process.stdin.take();
        while process.try_wait()?.is_none() && !self.interrupt.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(20));
        }
        drop(tether);
        let status = process.wait()?;
        ensure!(!self.interrupt.load(Ordering::Relaxed), "interrupted");
        ensure!(
            status.code().is_some_and(|code| statuses.contains(&code)),
            "{status}; {} ends with:\n{}",
            self.log.display(),
            self.end_of_log()?
        );
        stdout.rewind()?;
        stdout.read_to_end(&mut output)?;
        Ok(output)
    }

    pub fn end_of_log(&self) -> Result<String> {
        let (mut log, mut end) = (File::open(&self.log)?, Vec::new());
        log.seek(SeekFrom::Start(fs::metadata(&self.log)?.len().saturating_sub(QUOTED_BYTES)))?;
        log.read_to_end(&mut end)?;
        let text = String::from_utf8_lossy(&end);
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        Ok(lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n"))
    }
}

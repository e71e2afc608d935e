//! Asks valgrind where an uninitialised value came from. Poison shows that there is one, but a
//! variable on the stack has no allocation that we could watch.

use std::time::Duration;

use crate::install::on_path;
use crate::symbols::short;
use crate::{Error, Memory, Oracle, Request};

const DEADLINE: Duration = Duration::from_secs(60);
const FRAMES: usize = 3;

impl Oracle {
    /// What created the first uninitialised value that a request uses, and the frames there.
    pub fn origin_of_uninitialised(&self, request: Request<'_>) -> Result<Vec<String>, Error> {
        let valgrind = on_path("valgrind").ok_or_else(|| {
            Error::Worker("install valgrind to see where the value comes from".into())
        })?;
        let wrapper = vec![valgrind.into(), "--quiet".into(), "--track-origins=yes".into()];
        let request = Request { memory: Memory::Stock, deadline: DEADLINE, ..request };
        Ok(origin(&self.ask_under(wrapper, request)?))
    }
}

fn origin(log: &str) -> Vec<String> {
    let mut lines = log.lines().filter_map(|line| Some(line.splitn(3, "==").nth(2)?.trim()));
    let Some(maker) =
        lines.find_map(|line| line.strip_prefix("Uninitialised value was created by "))
    else {
        return vec!["valgrind does not see where the value comes from".into()];
    };
    let frame = |line: &str| {
        let (function, place) = line.split_once(": ")?.1.rsplit_once(" (")?;
        Some(format!("  {} ({place}", short(function)))
    };
    let frames = lines.map_while(frame).filter(|frame| frame.contains(".cpp:")).take(FRAMES);
    [format!("the value comes from {maker} in")].into_iter().chain(frames).collect()
}

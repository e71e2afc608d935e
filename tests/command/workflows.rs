//! The workflows, the action and the DAG, with their steps run here.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::{TempDir, tempdir};

use crate::harness::{CHECKOUT, PROGRAM, Ran, faulty, finish, run, run_in};

const NIGHTLY: &str = include_str!("../../.github/workflows/nightly.yml");
const RELEASE: &str = include_str!("../../.github/workflows/release.yml");
const ACTION: &str = include_str!("../../action.yml");

/// A job on a runner: a workspace, and the files through which steps talk to GitHub.
struct Job(TempDir);

impl Job {
    fn new() -> Job {
        let job = Job(tempdir().unwrap());
        for name in [".github", "LICENSE"] {
            symlink(format!("{CHECKOUT}/{name}"), job.path(name)).unwrap();
        }
        fs::create_dir(job.path("releases")).unwrap();
        job
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn shell(&self, script: &str) -> Command {
        let mut bash = Command::new("bash");
        bash.current_dir(&self.0).args(["-eo", "pipefail", "-c", script]);
        let programs = Path::new(PROGRAM).parent().unwrap().display();
        let path = std::env::var("PATH").unwrap();
        bash.env("PATH", format!("{CHECKOUT}/tests/fixtures/runner:{programs}:{path}"));
        for name in ["GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_PATH", "RUNNER_TEMP"] {
            bash.env(name, self.path(name));
        }
        bash.env("GITHUB_ACTION_PATH", CHECKOUT).env("RELEASES", self.path("releases"));
        bash.env_remove("PCRE2_SYS_STATIC");
        bash
    }

    /// Runs the one-line script of a named step, with its `env`. `contexts` gives the value of each
    /// `${{ … }}` there.
    fn step(&self, yaml: &str, name: &str, contexts: &[(&str, &str)]) -> Ran {
        let (_, rest) = yaml.split_once(&format!("- name: {name}\n")).unwrap();
        let (before, rest) = rest.split_once(" run: ").unwrap();
        let mut bash = self.shell(rest.lines().next().unwrap());
        let is_variable = |key: &str| key.starts_with(|first: char| first.is_ascii_uppercase());
        let settings = before.lines().filter_map(|line| line.trim().split_once(": "));
        for (key, value) in settings.filter(|(key, _)| is_variable(key)) {
            let value = value.strip_prefix("${{ ").map_or(value.trim_matches('"'), |context| {
                let given = contexts.iter().find(|(name, _)| context == format!("{name} }}}}"));
                given.unwrap_or_else(|| panic!("no value for {context}")).1
            });
            bash.env(key, value);
        }
        finish(&mut bash)
    }

    /// A nightly run with nothing new, which leaves no ledger or an empty one.
    fn fuzz_quietly(&self) {
        let words = ["nightly", "--right", "rust", "--time", "1s", "--jobs", "1", "--seed", "1"];
        run_in(&self.0, &words).exits(0);
    }

    fn find_a_bug(&self) {
        let (engine, ad) = (faulty("lie"), "[a = strcat(1)]");
        run_in(&self.0, &["check", "--ledger", "findings", "--right", &engine, "-e", ad]).exits(1);
    }

    /// The inputs that are `given` go before the usual ones.
    fn fuzz_with_action(&self, engine: &str, given: &[(&str, &str)]) -> Ran {
        let inputs = [
            ("inputs.engine", engine),
            ("inputs.against", "rust"),
            ("inputs.time", "1s"),
            ("inputs.ledger", "findings"),
            ("inputs.seed", ""),
            ("inputs.base", ""),
            ("inputs.fail-on", "new"),
        ];
        self.step(ACTION, "Fuzz", &[given, &inputs].concat())
    }
}

#[test]
fn no_script_has_a_context_pasted_into_it() {
    for yaml in [NIGHTLY, RELEASE, ACTION] {
        let scripts: Vec<_> = yaml.lines().filter(|line| line.contains(" run: ")).collect();
        // A script of several lines would escape this test, and `Job::step`.
        let is_plain = |script: &&str| !script.contains("${{") && !script.ends_with(['|', '>']);
        assert!(!scripts.is_empty() && scripts.iter().all(is_plain), "{scripts:?}");
    }
}

#[test]
fn a_shard_fails_unless_it_ran() {
    let contexts = [("inputs.time || '4h'", "1s"), ("github.run_number }}${{ matrix.shard", "11")];
    for (status, passes) in [(0, true), (1, true), (2, false)] {
        let job = Job::new();
        finish(&mut job.shell(&format!("echo 'exit {status}' >dev; chmod +x dev"))).exits(0);
        assert_eq!(job.step(NIGHTLY, "Fuzz", &contexts).status == 0, passes, "{status}");
    }
}

#[test]
fn the_nightly_merge_counts_its_shards() {
    let (_, matrix) = NIGHTLY.split_once("shard: [").unwrap();
    let numbers: Vec<_> = matrix.split_once(']').unwrap().0.split(", ").collect();
    let shard = Job::new();
    shard.fuzz_quietly();
    let merge = |arrived: &[&str]| {
        let job = Job::new();
        for number in arrived {
            shard.step(NIGHTLY, "Collect", &[("matrix.shard", number)]).exits(0);
            // An artifact holds the contents of its path, without the empty folders.
            let download =
                "mkdir -p shards; mv \"$0\"/* shards; find shards -empty -type d -delete";
            finish(job.shell(download).arg(shard.path("upload"))).exits(0);
        }
        (job.step(NIGHTLY, "Merge and report", &[]).status, job.read("GITHUB_STEP_SUMMARY"))
    };
    let (status, summary) = merge(&numbers);
    assert!(status == 0 && summary.starts_with("# Nothing new"), "{status}: {summary}");
    let (status, summary) = merge(&[]);
    assert!(status == 2 && summary.starts_with("# Only 0 of 3"), "{status}: {summary}");
    assert!(!summary.contains("Nothing new"));
    shard.find_a_bug();
    let (status, summary) = merge(&numbers);
    assert!(status == 1 && summary.starts_with("# 1 new bug"), "{status}: {summary}");
    let (status, summary) = merge(&numbers[..1]);
    assert!(status == 2 && summary.starts_with("# Only 1 of 3"), "{status}: {summary}");
    assert!(summary.contains("1 new bug"));
}

#[test]
fn the_action_reports_and_exits_as_a_nightly_run() {
    let job = Job::new();
    job.fuzz_with_action("rust", &[]).exits(0);
    assert!(job.read("GITHUB_STEP_SUMMARY").starts_with("# Nothing new"));

    job.find_a_bug();
    let bugs = run_in(&job.0, &["ledger", "bugs", "--json"]).json();
    run_in(&job.0, &["ledger", "mark", bugs[0]["id"].as_str().unwrap(), "fixed"]).exits(0);
    let ran =
        job.fuzz_with_action("rust", &[("inputs.seed", "1"), ("inputs.against", &faulty("lie"))]);
    assert!(job.read("GITHUB_STEP_SUMMARY").contains("regression"), "{ran:?}");
    let (_, uploaded) = ACTION.rsplit_once("  path: ${{ runner.temp }}").unwrap();
    let uploaded = job.path(&format!("RUNNER_TEMP{}", uploaded.trim_end()));
    assert!(uploaded.join("report.html").exists());
    let kept = run_in(&uploaded, &["ledger", "bugs", "--json"]).exits(0).json();
    assert_eq!(kept[0]["pair"], bugs[0]["pair"]);

    job.fuzz_with_action("$(touch ran); touch ran", &[]).exits(2);
    assert!(!job.path("ran").exists());
    assert!(job.read("GITHUB_STEP_SUMMARY").contains("# classad-diff could not run"));
    assert_eq!(job.read("GITHUB_OUTPUT"), "status=0\nstatus=1\nstatus=2\n");
}

#[test]
fn the_action_carries_the_corpus_over_in_the_folder_that_it_caches() {
    let job = Job::new();
    let (_, cached) = ACTION.split_once("  path: ${{ runner.temp }}").unwrap();
    let cached = job.path(&format!("RUNNER_TEMP{}/run", cached.lines().next().unwrap()));
    fs::create_dir_all(&cached).unwrap();
    fs::write(cached.join("yesterday.ad"), "[a=1]").unwrap();
    job.fuzz_with_action("rust", &[]).exits(0);
    assert!(job.read("GITHUB_STEP_SUMMARY").contains("corpus: 1 carried over"));
    assert!(cached.exists() && !job.path("RUNNER_TEMP/classad-diff/result/corpus").exists());
}

#[test]
fn with_a_base_the_action_is_a_review() {
    let (job, lying) = (Job::new(), faulty("lie"));
    job.fuzz_with_action(&lying, &[("inputs.base", &lying)]).exits(0);
    let honest = faulty("none");
    job.fuzz_with_action(&lying, &[("inputs.base", &honest), ("inputs.time", "5s")]).exits(1);
    assert!(job.read("GITHUB_STEP_SUMMARY").contains("### regression: "));
    assert!(job.path("RUNNER_TEMP/classad-diff/result/review.sarif").exists());
    assert!(!job.path("findings").exists());
}

#[test]
fn the_action_takes_the_released_binary_or_else_builds_one() {
    let job = Job::new();
    let tagged = |tag| [("github.ref_name", tag), ("github.token", "")];
    job.step(RELEASE, "Build", &[]).exits(0);
    assert!(job.step(RELEASE, "Pack", &tagged("v9.9.9")).exits(2).err.contains("1.2.3"));
    for step in ["Pack", "Publish"] {
        job.step(RELEASE, step, &tagged("v1.2.3")).exits(0);
    }
    for (version, made_by) in [("v1.2.3", "build"), ("v0.0.1", "install"), ("main", "install")] {
        let action = [("github.action_ref", version), ("github.action_repository", "OWNER/NAME")];
        job.step(ACTION, "Get classad-diff", &[&action[..], &tagged("")].concat()).exits(0);
        let installed = finish(&mut job.shell("\"$(tail -n 1 GITHUB_PATH)/classad-diff\""));
        assert_eq!(installed.out, format!("classad-diff 1.2.3 {made_by} static=1\n"), "{version}");
    }
}

fn read_contrib(name: &str) -> String {
    fs::read_to_string(format!("{CHECKOUT}/contrib/htcondor/{name}")).unwrap()
}

#[test]
fn a_held_job_of_the_dag_is_removed_and_the_merge_still_runs() {
    for file in ["shard.sub", "merge.sub"] {
        let text = read_contrib(file);
        let policy = text.lines().find(|line| line.starts_with("periodic_remove")).unwrap();
        let (running, held, now) = (2, 5, 86_400);
        for (status, since, removed) in [(held, 0, true), (held, now, false), (running, 0, false)] {
            let ad = format!("[JobStatus = {status}; EnteredCurrentStatus = {since}; {policy}]");
            let ran = run(&["eval", "--now", &now.to_string(), "-e", &ad]);
            assert!(ran.out.contains(&format!("periodic_remove = {removed}")), "{ad}: {ran:?}");
        }
        assert!(text.ends_with("\nqueue\n"), "one job a node, so that the others are not removed");
    }
    let dag = read_contrib("nightly.dag");
    let shards = dag.lines().filter(|line| line.starts_with("JOB ")).count();
    assert!(dag.contains(&format!("\nFINAL merge merge.sub\nVARS merge shards=\"{shards}\"")));
}

#[test]
fn the_dags_merge_keeps_the_bugs_of_the_shards_that_came_back() {
    let job = Job::new();
    job.fuzz_quietly();
    job.find_a_bug();
    let transfer = "mkdir -p kit/findings shards; ln -s \"$0\" kit/classad-diff
        tar -czf kit.tar.gz kit; tar -czf shards/shard1.tar.gz findings nightly
        head -c 100 shards/shard1.tar.gz >shards/shard2.tar.gz; rm -r kit findings nightly";
    finish(job.shell(transfer).arg(PROGRAM)).exits(0);
    finish(job.shell("\"$0\" 3").arg(format!("{CHECKOUT}/contrib/htcondor/merge.sh"))).exits(2);
    let summary = job.read("result/summary.md");
    assert!(summary.starts_with("# Only 1 of 3") && summary.contains("1 new bug"), "{summary}");
}

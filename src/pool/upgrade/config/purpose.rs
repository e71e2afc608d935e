//! What HTCondor does with a knob or a submit command, as far as its name tells.

use std::collections::HashSet;

use wildmatch::WildMatch;

use super::conditions::truth;
use super::macros::{Kind, Macros, Standpoint, key, split_subsystem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is surely read as an expression.
    Policy,
    /// The same, and it goes into an ad.
    Attribute,
    /// A size such as `10G` is read by the knob's own code, and anything else as an expression.
    Units,
    Text,
    /// HTCondor reads it by its name. If it wants a number, it evaluates it as an expression.
    Knob,
    /// It may be anything, and is often only a macro.
    Other,
}

impl Purpose {
    /// Whether a value that is no expression is a mistake.
    pub fn has_to_parse(self) -> bool {
        matches!(self, Purpose::Policy | Purpose::Attribute)
    }
}

const POLICIES: &str = "START SUSPEND CONTINUE PREEMPT KILL RANK IS_OWNER WANT_HOLD WANT_HOLD_* WANT_SUSPEND \
    WANT_VACATE MAXJOBRETIREMENTTIME SLOT_WEIGHT START_*_UNIVERSE APPEND_REQ* APPEND_RANK* DEFAULT_RANK* \
    PREEMPTION_REQUIREMENTS PREEMPTION_RANK NEGOTIATOR_*_JOB_RANK NEGOTIATOR_*_CONSTRAINT SYSTEM_PERIODIC_* \
    SYSTEM_ON_EXIT_* SUBMIT_REQUIREMENT_* COLLECTOR_REQUIREMENTS DEFRAG_REQUIREMENTS DEFRAG_RANK \
    DEFRAG_WHOLE_MACHINE_EXPR MODIFY_REQUEST_EXPR_* CONSUMPTION_CPUS CONSUMPTION_MEMORY CONSUMPTION_DISK \
    DAEMON_SHUTDOWN DAEMON_SHUTDOWN_FAST HIBERNATE";
const SUBMIT_POLICIES: &str =
    "REQUIREMENTS RANK PERIODIC_* ON_EXIT_* LEAVE_IN_QUEUE REQUIRE_GPUS RETRY_UNTIL NOOP_JOB";
/// From the manual, and from what `condor_submit` of 25.7.2 takes.
const UNITS: &str = "*_CRON_*_PERIOD BENCHMARKS_*_PERIOD MAX_*_LOG *_HORIZON \
    JOB_DEFAULT_REQUESTMEMORY JOB_DEFAULT_REQUESTDISK";
const SUBMIT_UNITS: &str = "REQUEST_MEMORY REQUEST_DISK REQUESTMEMORY REQUESTDISK VM_MEMORY \
    GPUS_MINIMUM_MEMORY IMAGE_SIZE DISK_USAGE MEMORY_USAGE EXECUTABLE_SIZE RETRY_REQUEST_*";
/// These are evaluated, although their names are like those of the daemons' logs.
const NO_UNITS: &str = "MAX_*HISTORY_LOG MAX_EVENT_LOG MAX_JOB_QUEUE_LOG MAX_PROCD_LOG";
const TEXTS: &str = "*_NAMES *_ATTRS *_EXPRS SLOT_TYPE_? SLOT_TYPE_?? *_ARGS *_EXECUTABLE *_ENVIRONMENT \
    *_HOST *_HOSTS *_DOMAIN *_DIR *_DIRECTORY ALLOW_* DENY_* LOCAL_CONFIG_* DAEMON_LIST *_KEY *_PASSWORD *_TOKEN *_SECRET IF";
const SUBMIT_TEXTS: &str = "EXECUTABLE ARGUMENTS ARGS ENVIRONMENT INPUT OUTPUT ERROR LOG INITIALDIR \
    BATCH_NAME DESCRIPTION TRANSFER_*_FILES TRANSFER_OUTPUT_REMAPS *_IMAGE ACCOUNTING_GROUP* NOTIFY_USER GRID_RESOURCE \
    UNIVERSE X509USERPROXY SCITOKENS_FILE OUTPUT_DESTINATION REMOTE_INITIALDIR SHELL IF";
/// A release lists only the knobs that have a default.
const NUMBERS: &str = "MEMORY DISK RESERVED_* MAX_* MIN_* NUM_* CORE_FILE_SIZE MACHINE_RESOURCE_*";
const SUBMIT_NUMBERS: &str = "QUEUE REQUEST_* MAX_TRANSFER_*_MB MAX_RETRIES MAX_IDLE MAX_MATERIALIZE PRIORITY \
    MACHINE_COUNT CORESIZE STACK_SIZE JOB_LEASE_DURATION JOB_MAX_VACATE_TIME MAX_JOB_RETIREMENT_TIME \
    ALLOWED_*_DURATION DEFERRAL_* CRON_PREP_TIME CRON_WINDOW KEEP_CLAIM_IDLE NEXT_JOB_START_DELAY KILL_SIG_TIMEOUT \
    BUFFER_SIZE BUFFER_BLOCK_SIZE *_EXIT_CODE MATCH_LIST_LENGTH JOB_MACHINE_ATTRS_HISTORY_LENGTH VM_VCPUS GPUS_*";
/// These name the attributes of other ads, and no knobs.
const LISTS_OF_OTHERS: &str =
    "*_JOB_ATTRS *_JOB_EXPRS *_MACHINE_ATTRS *_SLOT_ATTRS *_RESOURCE_ATTRS *_MATCH_EXPRS";

fn is_among(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| WildMatch::new(pattern).matches(name))
}

/// The names that lists such as `STARTD_ATTRS` put into an ad.
pub fn advertised(macros: &Macros) -> HashSet<String> {
    let mut names = HashSet::new();
    for position in macros.last_words() {
        let definition = &macros.definitions[position];
        let name = key(&definition.name);
        if macros.kind != Kind::Submit
            && is_among("*_ATTRS *_EXPRS", &name)
            && !is_among(LISTS_OF_OTHERS, &name)
        {
            let from = Standpoint { own: Some(position), ..Standpoint::LAST };
            for list in macros.expand_every_way(&definition.value.text, from).0 {
                let each = list.text.split([',', ' ', '\t', '\n']);
                names.extend(each.map(|name| name.trim_start_matches('+').to_ascii_uppercase()));
            }
        }
    }
    names
}

/// `STARTD.NAME`, `SLOT1_NAME` and `SLOT_TYPE_2_NAME` all set `NAME`.
pub fn plain_name(name: &str) -> String {
    let name = key(name);
    let name =
        name.strip_prefix("MY.").or(split_subsystem(&name).map(|cut| cut.1)).unwrap_or(&name);
    let of_slot = name.strip_prefix("SLOT").map(|rest| rest.trim_start_matches("_TYPE_"));
    let numbered =
        of_slot.and_then(|rest| rest.split_once('_')).filter(|cut| cut.0.parse::<u32>().is_ok());
    numbered.map_or(name, |cut| cut.1).into()
}

pub fn purpose_of(name: &str, macros: &Macros, advertised: &HashSet<String>) -> Purpose {
    let (plain, built_in) = (&plain_name(name), &macros.built_in);
    let (policies, units, texts, is_known) = match macros.kind {
        Kind::Submit => {
            (SUBMIT_POLICIES, SUBMIT_UNITS, SUBMIT_TEXTS, is_among(SUBMIT_NUMBERS, plain))
        }
        Kind::Files | Kind::Dump => (
            POLICIES,
            UNITS,
            TEXTS,
            built_in.default_of(plain).is_some() || is_among(NUMBERS, plain),
        ),
    };
    let default =
        built_in.default_of(plain).filter(|own| macros.kind != Kind::Submit && !own.is_empty());
    let is_number = default.as_deref().and_then(truth).is_some();
    let is_path = |own: String| {
        !own.contains(' ')
            && own.split('/').skip(1).any(|part| part.starts_with(char::is_alphabetic))
    };
    if key(name).starts_with("MY.") || advertised.contains(plain) {
        Purpose::Attribute
    } else if is_among(texts, plain) && !is_number || default.is_some_and(is_path) {
        Purpose::Text
    } else if is_among(policies, plain) {
        Purpose::Policy
    } else if is_among(units, plain) && !is_among(NO_UNITS, plain) {
        Purpose::Units
    } else if is_known {
        Purpose::Knob
    } else {
        Purpose::Other
    }
}

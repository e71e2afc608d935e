//! Made-up slots and a job, shaped like those of a large pool: about 450 attributes a slot,
//! 96% of them literals, and a `START` of a dozen clauses.

use std::fmt::Write;

use anyhow::Result;

use crate::command::checkout;

const WORDS: [&str; 16] = [
    "Total", "Recent", "Job", "Slot", "Glidein", "Has", "Daemon", "Update", "Disk", "Monitor",
    "Time", "Cvmfs", "Count", "Usage", "Version", "Claim",
];

const POLICY: &str = r#"
Requirements = Start && WithinResourceLimits
Start = (time() < RetireTime) && ifThenElse(TARGET.Duration =?= "Long", DieTime - time() > 144000, true) && MY.Validated && (isUndefined(IsBlackHole) || IsBlackHole == false) && (DesiredSites =?= undefined || stringListMember(Site, DesiredSites, ",")) && (AvoidedSites =?= undefined || !stringListMember(Site, AvoidedSites, ",")) && !isUndefined(TARGET.Project) && ((MY.GPUs ?: 0) == 0 || (TARGET.RequestGPUs ?: 0) > 0) && (isUndefined(TARGET.Image) || MY.ImageClause) && (TARGET.WantMPI =!= true || MY.HasMPI =?= true) && (StartExtra ?: true)
ImageClause = HasContainers && (substr(TARGET.Image, 0, 7) != "/cvmfs/" || HasCvmfs)
WithinResourceLimits = MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && MY.Memory > 0 && TARGET.RequestMemory <= MY.Memory && MY.Disk > 0 && TARGET.RequestDisk <= MY.Disk && (TARGET.RequestGPUs =?= undefined || MY.GPUs >= TARGET.RequestGPUs)
Rank = (TARGET.RequestGPUs ?: 0)
Arch = "X86_64"
OpSys = "LINUX"
Validated = true
HasContainers = true
HasFileTransfer = true
RetireTime = 4000000000
DieTime = 4000200000
"#;

pub const JOB: &str = r#"Project = "Example"
Image = "/cvmfs/images/example:latest"
AvoidedSites = "Site3,Site7,Site11"
RequestCpus = 1
RequestMemory = ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024)
ImageSize = 2000000
RequestDisk = DiskUsage
DiskUsage = 500000
Requirements = (TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Disk >= RequestDisk) && (TARGET.Memory >= RequestMemory) && (TARGET.HasFileTransfer)
"#;

/// One that the Open Science Pool's policies accept.
pub const JOB_FOR_REAL_SLOTS: &str = r#"ProjectName = "Example"
Owner = "example"
JobUniverse = 5
JobDurationCategory = "Medium"
RequestCpus = 1
RequestMemory = ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024)
ImageSize = 200000
RequestDisk = DiskUsage
DiskUsage = 50000
Requirements = (TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Disk >= RequestDisk) && (TARGET.Memory >= RequestMemory) && (TARGET.HasFileTransfer)
"#;

/// The slots of the Open Science Pool in the folder of real ads, if that lies beside the checkout.
/// Their clock is stopped at the time of their last update, since both libraries read the real one.
pub fn real_slots() -> Result<Vec<String>> {
    let mut slots = Vec::new();
    for file in std::fs::read_dir(checkout().join("../shared/real-ads")).into_iter().flatten() {
        let file = file?;
        if file.file_name().to_string_lossy().starts_with("ospool-slot") {
            let text = std::fs::read_to_string(file.path())?;
            let lines = text.lines().filter(|line| line.contains('='));
            slots.push(lines.map(|line| line.replace("time()", "MyCurrentTime") + "\n").collect());
        }
    }
    slots.sort();
    Ok(slots)
}

/// One slot in the long form.
pub fn slot(number: u64) -> String {
    // Every slot has the same names, and values of its own.
    let (mut names, mut values) = (fastrand::Rng::with_seed(0), fastrand::Rng::with_seed(number));
    let mut lines: Vec<String> = POLICY.trim().lines().map(Into::into).collect();
    let (cpus, memory, disk) =
        (values.u32(0..16), values.u32(500..16000), values.u32(0..9_000_000));
    let own = format!(
        "Name = \"slot{number}@host\"\nCpus = {cpus}\nMemory = {memory}\nDisk = {disk}\nSite = \"Site{}\"\nHasCvmfs = {}",
        values.u8(..20),
        values.u8(..8) > 0
    );
    lines.extend(own.lines().map(Into::into));
    for index in 0..430 {
        let mut line: String =
            (0..names.u8(2..5)).map(|_| WORDS[names.usize(..WORDS.len())]).collect();
        let written = match names.u8(..100) {
            0..36 => write!(line, "{index} = {}", values.u32(..) >> values.u8(..32)),
            36..46 => write!(line, "{index} = {}", values.f64() * 100.0),
            46..64 => write!(line, "{index} = {}", values.bool()),
            64..96 => write!(
                line,
                "{index} = \"{}\"",
                (0..names.u8(3..50)).map(|_| values.alphanumeric()).collect::<String>()
            ),
            96..98 => write!(line, "{index} = {{ 1,2,{} }}", values.u8(..)),
            _ => write!(line, "{index} = ifThenElse(Cpus > {}, Memory / Cpus, 0)", values.u8(..8)),
        };
        lines.extend(written.ok().map(|()| line));
    }
    // In the order that `condor_status` prints.
    lines.sort_by_key(|line| line.to_ascii_lowercase());
    lines.join("\n") + "\n"
}

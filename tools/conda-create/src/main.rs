//! `conda-create PREFIX SPEC…` installs conda-forge packages without a conda client.

use anyhow::{Context, Result};
use rattler::install::Installer;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let prefix = arguments.next().context("usage: conda-create PREFIX SPEC…")?;
    let specs = arguments
        .map(|spec| MatchSpec::from_str(&spec, ParseStrictness::Lenient))
        .collect::<Result<Vec<_>, _>>()?;

    let config = ChannelConfig::default_with_root_dir(std::env::current_dir()?);
    let channel = Channel::from_str("conda-forge", &config)?;
    let platform = Subdir::current().context("conda-forge does not serve this platform")?;
    let available = Gateway::new()
        .query([channel], [platform, Subdir::NoArch], specs.clone())
        .recursive(true)
        .await
        .context("cannot read conda-forge's package index")?;

    let machine = VirtualPackages::detect(&VirtualPackageOverrides::default(), None)?;
    let task = SolverTask {
        specs,
        virtual_packages: machine.into_generic_virtual_packages().collect(),
        ..SolverTask::from_iter(available.iter())
    };
    let solution = resolvo::Solver.solve(task)?;
    Installer::new().install(&prefix, solution.records).await?;
    Ok(())
}

//! Who a process is in its job: its rank, its host and its test. No other variable of its environment is reported.

use crate::python::Python;

/// The innermost launcher's comes first: `srun` may start `torchrun`, whose ranks inherit Slurm's variables.
const RANKS: [&str; 5] = ["RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];
/// These launchers copy `HOSTNAME` from the machine that started the job to every other.
const COPIES_HOSTNAME: [&str; 2] = ["SLURM_JOB_ID", "PMI_RANK"];

#[derive(Default)]
pub struct Identity {
    pub rank: Option<u32>,
    pub host: Option<String>,
    pub test: Option<String>,
}

impl Identity {
    /// Each of `environment` is `NAME=VALUE`. `python` is given if it has loaded PyTorch.
    pub fn of(environment: &[String], python: Option<&Python<'_>>) -> Self {
        let variable = |name: &str| {
            let mut values = environment.iter().filter_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
            values.next().filter(|value| !value.is_empty())
        };
        let own_hostname =
            || variable("HOSTNAME").filter(|_| COPIES_HOSTNAME.iter().all(|name| variable(name).is_none()));
        let host = variable("MPIR_CVAR_CH3_INTERFACE_HOSTNAME")
            .or(variable("SLURMD_NODENAME").filter(|_| !is_under_mpirun(&variable)));
        // pytest adds the stage, as in `test_a.py::test_b (call)`.
        let test = variable("PYTEST_CURRENT_TEST").map(|test| test.strip_suffix(" (call)").unwrap_or(test));
        Self {
            rank: python.and_then(rank_in_torch).or_else(|| RANKS.iter().find_map(|name| variable(name)?.parse().ok())),
            host: host.or_else(own_hostname).map(str::to_owned),
            test: test.map(str::to_owned),
        }
    }
}

/// Open MPI's `mpirun` hands its own node's Slurm variables to the ranks on all nodes.
fn is_under_mpirun<'a>(variable: &impl Fn(&str) -> Option<&'a str>) -> bool {
    variable("OMPI_COMM_WORLD_RANK").is_some()
}

/// `torch.multiprocessing.spawn` sets no variable. But `init_process_group` makes `sys.excepthook` a function that
/// starts each line with `[rank2]`.
fn rank_in_torch(python: &Python<'_>) -> Option<u32> {
    let hook = python.sys("excepthook").filter(|&hook| python.type_name(hook).is_none_or(|name| name == "function"))?;
    let mut texts = python.captured_by(hook).into_iter().filter_map(|value| python.whole_text(value));
    texts.find_map(|text| text.strip_prefix("[rank")?.strip_suffix(']')?.parse().ok())
}

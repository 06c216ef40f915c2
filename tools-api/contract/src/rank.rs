//! This process's place in an MPI job, as its launcher describes it.

/// One process of a job started by `mpirun`, `mpiexec` or `srun`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rank {
    /// The rank in the whole job, from 0.
    pub index: u32,
    /// How many ranks the job has, if the launcher says.
    pub size: Option<u32>,
    /// The rank among those on this machine, if the launcher says.
    pub local: Option<u32>,
    /// Text that all ranks of this job share and other jobs do not, if the launcher has any.
    pub job: Option<String>,
}

/// The variables in which one family of launchers describes a rank.
struct Launcher {
    index: &'static str,
    size: &'static [&'static str],
    local: &'static [&'static str],
}

/// Innermost first: `mpirun` inside a Slurm allocation passes Slurm's variables on unchanged.
const LAUNCHERS: [Launcher; 4] = [
    Launcher {
        index: "OMPI_COMM_WORLD_RANK",
        size: &["OMPI_COMM_WORLD_SIZE"],
        local: &["OMPI_COMM_WORLD_LOCAL_RANK"],
    },
    Launcher {
        index: "PMI_RANK",
        size: &["PMI_SIZE"],
        local: &["MPI_LOCALRANKID", "PMI_LOCAL_RANK", "SLURM_LOCALID"],
    },
    Launcher {
        index: "PMIX_RANK",
        size: &["SLURM_STEP_NUM_TASKS"],
        local: &["PALS_LOCAL_RANKID", "SLURM_LOCALID"],
    },
    Launcher {
        index: "SLURM_PROCID",
        size: &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"],
        local: &["SLURM_LOCALID"],
    },
];

impl Rank {
    /// Reads the variables of Open MPI, PMI, PMIx and Slurm.
    ///
    /// A process that was started alone, or as the only rank of its job, has no rank.
    pub fn from_env() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name: &&str| variable(name)?.trim().parse::<u32>().ok();
        let (launcher, index) = LAUNCHERS
            .iter()
            .find_map(|launcher| Some((launcher, number(&launcher.index)?)))?;
        let size = launcher.size.iter().find_map(number);
        let step = variable("SLURM_STEP_ID");
        // A batch script has a task's variables, but it is no step of the job.
        let is_batch_script = launcher.index == "SLURM_PROCID"
            && step.is_none()
            && variable("ENVIRONMENT").is_some_and(|value| value == "BATCH");
        if size == Some(1) || is_batch_script {
            return None;
        }
        let slurm_job = || match (variable("SLURM_JOB_ID")?, step) {
            (job, Some(step)) => Some(format!("{job}.{step}")),
            (job, None) => Some(job),
        };
        let job = ["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID"]
            .into_iter()
            .find_map(&variable)
            .or_else(slurm_job);
        Some(Self {
            index,
            size,
            local: launcher.local.iter().find_map(number),
            job,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Read = (u32, Option<u32>, Option<u32>, Option<String>);

    fn read(variables: &str) -> Option<Read> {
        let rank = Rank::from_variables(|name| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            Some(pairs.find(|pair| pair.0 == name)?.1.to_owned())
        })?;
        Some((rank.index, rank.size, rank.local, rank.job))
    }

    #[test]
    fn each_launcher_is_understood() {
        assert_eq!(
            read("PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1"),
            Some((5, Some(8), Some(1), None))
        );
        assert_eq!(
            read("SLURM_PROCID=2 SLURM_NTASKS=4 SLURM_LOCALID=0 SLURM_JOB_ID=77 SLURM_STEP_ID=3"),
            Some((2, Some(4), Some(0), Some("77.3".into())))
        );
    }

    #[test]
    fn mpirun_inside_slurm_wins() {
        let variables = "SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_JOB_ID=77 OMPI_COMM_WORLD_RANK=3 \
            OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 PMIX_NAMESPACE=912";
        assert_eq!(
            read(variables),
            Some((3, Some(4), Some(1), Some("912".into())))
        );
    }

    #[test]
    fn a_lone_process_has_no_rank() {
        assert_eq!(read(""), None);
        assert_eq!(read("PMI_RANK=first"), None);
        assert_eq!(read("PMI_RANK=0 PMI_SIZE=1"), None);
        assert_eq!(
            read("SLURM_PROCID=0 SLURM_NTASKS=4 ENVIRONMENT=BATCH"),
            None
        );
    }
}

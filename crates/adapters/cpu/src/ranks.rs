//! How many cores fall to this process when it is one rank of an MPI job.
//!
//! Its affinity mask is not enough to tell, because ranks that are unbound, or bound to a socket,
//! have the same mask.

use std::fs;

/// Where Open MPI, MPICH with its kin, and MVAPICH put the number of ranks on this machine.
const LOCAL_RANKS: [&str; 3] =
    ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE"];

/// An equal share of the cores that the launcher may use, but no more than are `available` here.
pub fn share(available: u32, variable: impl Fn(&str) -> Option<String>) -> u32 {
    let share = LOCAL_RANKS.into_iter().find_map(|name| {
        let ranks = variable(name)?.parse().ok()?;
        launcher_cores(name)?.checked_div(ranks)
    });
    share.map_or(available, |share| share.clamp(1, available))
}

/// The launcher is the nearest ancestor without the variable `name`. Those between are wrappers.
fn launcher_cores(name: &str) -> Option<u32> {
    let field = |process: &str, label: &str| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| Some(line.strip_prefix(label)?.trim().to_owned()))
    };
    let is_in_rank = |process: &String| {
        let environment = fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|entry| entry.starts_with(name.as_bytes()))
    };
    let mut ancestors = std::iter::successors(field("self", "PPid:"), |id| field(id, "PPid:"));
    let mask = field(&ancestors.find(|process| !is_in_rank(process))?, "Cpus_allowed:")?;
    Some(mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum())
}

#[cfg(all(test, target_os = "linux"))]
#[test]
fn ranks_divide_the_cores_and_each_keeps_one() {
    let with = |ranks: &str, available| {
        share(available, |name| (name == "MPI_LOCALNRANKS").then(|| ranks.to_owned()))
    };
    let cores = with("1", u32::MAX);
    assert!(cores >= std::thread::available_parallelism().unwrap().get() as u32 && cores < 1 << 16);
    assert_eq!(with("2", u32::MAX), (cores / 2).max(1));
    assert_eq!([with("99999", 8), with("1", 1), with("0", 8), with("many", 8)], [1, 1, 8, 8]);
}

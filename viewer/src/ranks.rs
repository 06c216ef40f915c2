//! Tells the ranks of another program's traces from the names of their files.

use std::path::Path;

use granum_tools::format::Rank;
use itertools::Itertools;

/// The rank of each of `paths`, or nothing if their names do not give them. A rank is the number
/// after the word `rank`, or else one that counts from 0 through all the names.
pub(crate) fn ranks_of(paths: &[&Path]) -> Vec<Rank> {
    let name = |path: &&Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
    };
    let names: Vec<String> = paths.iter().map(name).collect();
    let after_word = |name: &String| {
        let rest = name
            .rsplit_once("rank")?
            .1
            .trim_start_matches(['-', '_', '.', '=']);
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    };
    let named: Option<Vec<u32>> = names.iter().map(after_word).collect();
    let counted = || {
        let most = numbers(names.first()?).count();
        let nth = |place| names.iter().map(|name| numbers(name).nth(place)).collect();
        let counts = |all: &Vec<u32>| all.iter().copied().sorted().eq(0..all.len() as u32);
        (0..most).filter_map(nth).find(counts)
    };
    let indices = named.filter(|all| all.iter().all_unique()).or_else(counted);
    let rank = |index| Rank { index, size: None };
    indices.into_iter().flatten().map(rank).collect()
}

/// The numbers in `name`. One that is too large is given as the largest.
fn numbers(name: &str) -> impl Iterator<Item = u32> {
    let words = name.split(|c: char| !c.is_ascii_digit());
    (words.filter(|digits| !digits.is_empty())).map(|digits| digits.parse().unwrap_or(u32::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_is_named_or_counted_and_a_process_id_is_none() {
        let cases: [(&[&str], &[u32]); 4] = [
            (&["run7_Rank-3.json", "run7_Rank-12.json"], &[3, 12]),
            (&["v2.1.trace.json.gz", "v2.0.trace.json.gz"], &[1, 0]),
            (&["node_4711.json", "node_4712.json"], &[]),
            (&["rank0.step5.json", "rank0.step9.json"], &[]),
        ];
        for (names, expected) in cases {
            let ranks = ranks_of(&names.iter().map(Path::new).collect_vec());
            assert_eq!(ranks.iter().map(|rank| rank.index).collect_vec(), expected);
        }
    }
}

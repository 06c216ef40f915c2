//! Teams: every nesting of loops and sums, scans, scratch and limits.

use granum::limits;
use granum::prelude::*;
use granum_examples::hierarchy::{Levels, Nest, TEAM_IDS, index, write_index};

use crate::{Outcome, assert_same, filled, is_cpu, pool, upload};

on_every_backend! {
    every_nesting,
    the_flat_three,
    nested_scans,
    members_read_their_neighbours_scratch,
    team_level_writes_happen_once,
    scratch_lowers_the_largest_team,
}

/// 0, 1, 2 and so on, starting again every `period`.
fn ramps(len: usize, period: usize) -> Vec<f64> {
    (0..len).map(|i| (i % period) as f64).collect()
}

fn gauss(n: usize) -> usize {
    n * (n - 1) / 2
}

fn every_nesting(backend: Backend) -> Outcome {
    // The league, the team size and the vector length, then the two ranges and their repeats.
    let cases = [
        ([5, 1, 1], [3, 4, 1]),
        ([2, 2, 4], [37, 41, 2]),
        ([70, 7, 8], [5, 3, 1]),
        ([1, 16, 3], [70, 9, 1]),
    ];
    for ([l, s, lanes], [t, v, repeats]) in cases {
        let levels = Levels {
            threads: t,
            vector: v,
            thread_repeats: repeats,
            vector_repeats: repeats,
        };
        let (m, teams) = (
            l * s,
            Teams::new(l).size(s).vector_length(lanes).on(backend),
        );
        for (id, teams) in TEAM_IDS
            .into_iter()
            .flat_map(|id| [(id, teams), (id, teams.dynamic())])
        {
            let mut nest = Nest::new(backend, id, [l, s], levels)?;
            let sum = nest.run(teams)?;
            let expected = match id {
                200 => gauss(m),
                210 | 211 => gauss(m) + m,
                212 => gauss(m) + m * gauss(v),
                220 => s * gauss(l) * gauss(t),
                221 => s * gauss(l) * (gauss(t) + t),
                222 => s * gauss(l) * (gauss(t) + t * gauss(v)),
                _ => 0,
            };
            let members = match id {
                100 => ramps(m, m),
                120 | 121 => vec![t as f64; m],
                122 => vec![(t * v) as f64; m],
                _ => vec![],
            };
            let threads = match id {
                110 | 210 => ramps(l * t, t),
                112 => vec![v as f64; l * t],
                212 => vec![gauss(v) as f64; l * t],
                _ => vec![],
            };
            let lanes = ramps(if id % 10 == 1 { l * t * v } else { 0 }, v);
            let found = (
                sum,
                nest.members.to_vec()?,
                nest.threads.to_vec()?,
                nest.lanes.to_vec()?,
            );
            assert_eq!(
                found,
                (expected as f64, members, threads, lanes),
                "{id} on {teams:?}"
            );
        }
    }
    Ok(())
}

fn the_flat_three(backend: Backend) -> Outcome {
    let m = 10_007;
    for policy in [m.on(backend), m.on(backend).dynamic()] {
        let mut a = filled(backend, [m], 99.0)?;
        parallel_for("300", policy, write_index(&mut a))?;
        assert_same(&a.to_vec()?, &ramps(m, m));
        assert_eq!(
            parallel_reduce("400", policy, Sum, index())?,
            gauss(m) as f64
        );
        parallel_scan("500", policy, Sum, Scan::inclusive_in_place(&mut a))?;
        assert_same(
            &a.to_vec()?,
            &Vec::from_iter((1..=m).map(|n| gauss(n) as f64)),
        );
    }
    Ok(())
}

#[kernel]
fn scan_rows(
    team: Team,
    total: &mut u32,
    before: RowMut<u32>,
    mut after: RowMut<u32>,
    width: usize,
) {
    let rank = team.league_rank() as u32;
    let rows = before.len();
    *total = team.threads(rows).scan(
        Sum,
        before,
        |t| rank + t as u32,
        |_, to, sum| *to = sum.before,
    );
    team.threads(rows)
        .for_each(after.view_mut().chunks(width), |t, row| {
            team.vector(width)
                .scan(Sum, row, |v| (t + v) as u32, |_, to, sum| *to = sum.after);
        });
}

fn nested_scans(backend: Backend) -> Outcome {
    let (league, rows, width) = (2, 37, 11);
    let sum = |first: usize, len: usize| (first..first + len).sum::<usize>() as u32;
    for (size, lanes) in [(1, 1), (5, 4), (16, 8)] {
        let mut totals = filled(backend, [league], 99)?;
        let mut before = filled(backend, [league, rows], 99)?;
        let mut after = filled(backend, [league, rows * width], 99)?;
        let teams = Teams::new(league)
            .size(size)
            .vector_length(lanes)
            .on(backend);
        let kernel = scan_rows(
            &mut totals,
            before.view_mut().rows(1),
            after.view_mut().rows(1),
            width,
        );
        parallel_for("scans", teams, kernel)?;
        assert_eq!(totals.to_vec()?, [sum(0, rows), sum(1, rows)]);
        let expected = (0..league * rows).map(|i| sum(i / rows, i % rows));
        assert_same(&before.to_vec()?, &Vec::from_iter(expected));
        let expected = (0..after.len()).map(|i| sum(i / width % rows, i % width + 1));
        assert_same(&after.to_vec()?, &Vec::from_iter(expected));
    }
    Ok(())
}

#[kernel]
fn rotate(team: Team, out: RowMut<u32>, mut shared: Scratch<u32>) {
    let first = 1000 * team.league_rank();
    // Adding shows that each team's scratch starts as zeros.
    team.members()
        .for_each(&mut shared, |member, mine| *mine += (first + member) as u32);
    team.members()
        .for_each(out, |member, out| *out = shared[(member + 1) % team.size()]);
}

fn members_read_their_neighbours_scratch(backend: Backend) -> Outcome {
    for (threads, league) in [(1, 3), (2, 1), (2, 3)] {
        let mut out = filled(backend, [league, 256], 99)?;
        let teams = Teams::new(league).size(256).vector_length(1).on(backend);
        let kernel = rotate(out.view_mut().rows(1), Scratch::per_member(1));
        pool(threads).install(|| parallel_for("rotate", teams, kernel))?;
        let expected = (0..league * 256).map(|i| (1000 * (i / 256) + (i + 1) % 256) as u32);
        assert_same(&out.to_vec()?, &Vec::from_iter(expected));
    }
    Ok(())
}

#[kernel]
fn take_a_ticket(team: Team, visits: &mut u32, out: RowMut<u32>, next: ViewRef<Atomic<u32>, 1>) {
    *visits += 1;
    let ticket = team.once(|| next[0].fetch_add(1));
    team.members().for_each(out, |_, out| *out = ticket);
}

fn team_level_writes_happen_once(backend: Backend) -> Outcome {
    let (mut visits, mut next) = (filled(backend, [20], 0)?, upload(backend, &[0_u32])?);
    let mut out = filled(backend, [20, 8], 99)?;
    let kernel = take_a_ticket(
        &mut visits,
        out.view_mut().rows(1),
        next.view_mut().atomic(),
    );
    parallel_for("tickets", Teams::new(20).size(8).on(backend), kernel)?;
    assert_eq!((visits.to_vec()?, next.to_vec()?), (vec![1; 20], vec![20]));
    let mut tickets = Vec::from_iter(out.to_vec()?.chunks(8).map(<[u32]>::to_vec));
    tickets.sort();
    assert_eq!(
        tickets,
        Vec::from_iter((0..20).map(|ticket| vec![ticket; 8]))
    );
    Ok(())
}

#[kernel]
fn scratch_len(_team: Team, scratch: Scratch<u32>) -> usize {
    scratch.len()
}

fn scratch_lowers_the_largest_team(backend: Backend) -> Outcome {
    let teams = Teams::new(1).vector_length(1);
    let kernel = |len| scratch_len(Scratch::per_member(len));
    let much = if is_cpu(backend) { 1 << 20 } else { 1 << 9 };
    let (roomy, tight) = (
        limits(teams.on(backend), &kernel(1))?,
        limits(teams.on(backend), &kernel(much))?,
    );
    assert!(
        tight.largest_team < roomy.largest_team,
        "{tight:?}, {roomy:?}"
    );
    assert!((1..=tight.largest_team).contains(&tight.recommended_team));

    let run = |teams: Teams, len| parallel_reduce("scratch", teams.on(backend), Sum, kernel(len));
    assert_eq!(run(teams, 1)?, roomy.recommended_team);
    assert_eq!(
        run(teams.size(tight.largest_team), much)?,
        tight.largest_team * much
    );
    let too_large = run(teams.size(tight.largest_team + 1), much).unwrap_err();
    assert_eq!(too_large.label(), Some("scratch"));
    assert!(
        too_large
            .to_string()
            .contains(&tight.largest_team.to_string()),
        "{too_large}"
    );
    assert!(run(teams, 1 << 30).is_err() && run(teams.size(0), 1).is_err());
    Ok(())
}

//! Interleaved timing, and the figures that a suite reports.

use std::time::Instant;

/// Named numbers, in the order in which a suite measured them.
#[derive(Debug, Default)]
pub(crate) struct Figures(Vec<(String, f64)>);

impl Figures {
    pub(crate) fn add(&mut self, name: impl Into<String>, value: f64) {
        self.0.push((name.into(), value));
    }

    /// One flat JSON object.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        self.0.iter().cloned().collect()
    }

    /// One aligned line a figure.
    pub(crate) fn to_text(&self) -> String {
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let line = |(name, value): &(String, f64)| format!("{name:width$} {value:14.3}\n");
        self.0.iter().map(line).collect()
    }
}

/// The seconds that `work` takes.
pub(crate) fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The middle one of `samples`.
pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median sample of each contender over `rounds` turns, after one turn of warm-up.
///
/// The contenders take turns, so that drift in the machine's speed reaches them all alike.
pub(crate) fn interleaved<const N: usize>(
    rounds: usize,
    mut contenders: [&mut dyn FnMut() -> anyhow::Result<f64>; N],
) -> anyhow::Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..=rounds {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            let sample = contender()?;
            if round > 0 {
                samples.push(sample);
            }
        }
    }
    Ok(samples.map(median))
}

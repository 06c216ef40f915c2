//! The counter events of a trace, thinned to what a screen can show.

use itertools::Itertools;
use serde_json::Value;

use super::{Event, Map};

/// The most points that a series holds.
const POINTS: usize = 4096;
/// The most series that a trace gives.
const SERIES: usize = 256;

/// One quantity over time.
#[derive(Debug, Default)]
pub(crate) struct Counter {
    pub(crate) pid: String,
    pub(crate) name: String,
    /// The argument that held the values, such as `bytes`.
    pub(crate) quantity: String,
    pub(crate) points: Vec<(i64, f64)>,
}

#[derive(Debug, Default)]
pub(super) struct Counters(Map<[String; 3], Vec<(i64, f64)>>);

impl Counters {
    pub(super) fn add(&mut self, event: &Event<'_>, time: i64) {
        let values: serde_json::Map<_, _> = serde_json::from_str(event.args()).unwrap_or_default();
        for (quantity, value) in values {
            let value = match value {
                Value::String(text) => text.parse().ok().filter(|x: &f64| x.is_finite()),
                other => other.as_f64(),
            };
            let key = [event.pid().to_owned(), event.name().into_owned(), quantity];
            let has_room = self.0.len() < SERIES || self.0.contains_key(&key);
            if let Some(value) = value.filter(|_| has_room) {
                let points = self.0.entry(key).or_default();
                points.push((time, value));
                if points.len() == POINTS {
                    thin(points);
                }
            }
        }
    }

    pub(super) fn finish(self) -> Vec<Counter> {
        let counters = self
            .0
            .into_iter()
            .map(|([pid, name, quantity], mut points)| {
                points.sort_by_key(|&(time, _)| time);
                Counter {
                    pid,
                    name,
                    quantity,
                    points,
                }
            });
        counters.collect()
    }
}

/// Keeps the lowest, the highest and the last point in each of some equal spans of time.
fn thin(points: &mut Vec<(i64, f64)>) {
    points.sort_by_key(|&(time, _)| time);
    let (first, last) = (points[0].0, points[points.len() - 1].0);
    let width = last.abs_diff(first) / (POINTS / 8) as u64 + 1;
    let span_of = |time: i64| time.abs_diff(first) / width;
    let spans = points.chunk_by(|a, b| span_of(a.0) == span_of(b.0));
    let kept = spans.flat_map(|span| {
        let extremes = span.iter().position_minmax_by(|a, b| a.1.total_cmp(&b.1));
        let (low, high) = extremes.into_option().unwrap_or_default();
        let places = [low.min(high), low.max(high), span.len() - 1];
        places.into_iter().dedup().map(|place| span[place])
    });
    *points = kept.collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_peak_the_trough_and_the_last_value() {
        let mut points: Vec<_> = (0..POINTS as i64).map(|time| (time, 5.0)).collect();
        (points[1001].1, points[1002].1) = (9.0, 1.0);
        thin(&mut points);
        assert!(points.len() < POINTS / 2 && points.is_sorted_by_key(|point| point.0));
        for point in [(1001, 9.0), (1002, 1.0), (POINTS as i64 - 1, 5.0)] {
            assert!(points.contains(&point), "{point:?}");
        }
    }
}

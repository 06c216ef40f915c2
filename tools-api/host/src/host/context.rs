//! A block of the application's code whose variables a tool may choose.

use super::{Host, ToolSet};
use granum_contract::tuning::{Request, Value};
use granum_contract::{Outcome, Span, Time};

/// A block that is running with its values. If it is just dropped, its tuner learns nothing.
#[derive(Debug)]
pub struct OpenContext {
    host: &'static Host,
    /// The tuner that asked for the outcome, its ticket, and when the block began.
    trial: Option<(ToolSet, u64, Time)>,
}

impl Host {
    /// Asks the first willing tuner for the values of a block that is about to run. `values` holds
    /// the defaults, and keeps them unless the whole answer is legal.
    pub fn open_context(&'static self, request: &Request<'_>, values: &mut [Value]) -> OpenContext {
        let mut first = None;
        self.tell(self.wants.tunes, |index, tool| {
            if first.is_none() {
                first = tool.choose_values(request).map(|answer| (index, answer));
            }
        });
        let mut open = OpenContext {
            host: self,
            trial: None,
        };
        let Some((index, answer)) = first else {
            return open;
        };
        if let Some(ticket) = answer.ticket {
            // Work that is still queued is not this block's.
            (self.quiesce)(self);
            open.trial = Some((1 << index, ticket, Time::now()));
        }
        let mut pairs = request.variables.iter().zip(&answer.values);
        if answer.values.len() == values.len() && pairs.all(|(v, &value)| v.allows(value)) {
            values.copy_from_slice(&answer.values);
        } else {
            self.warn(format_args!(
                "the tool {:?} chose {:?} for {:?}, which its variables do not allow; using the \
                 defaults",
                self.tools[index].name(),
                answer.values,
                request.label,
            ));
            open.report(|_| Outcome::Illegal);
        }
        open
    }
}

impl OpenContext {
    /// The block has run. `figure` is the application's, unless its goal is time.
    pub fn close(mut self, figure: Option<f64>) {
        let host = self.host;
        self.report(|start| {
            (host.quiesce)(host);
            let nanos = Span::since(start).nanos();
            match figure {
                Some(figure) => Outcome::Judged { nanos, figure },
                None => Outcome::Timed {
                    nanos,
                    compile_nanos: 0,
                },
            }
        });
    }

    fn report(&mut self, outcome: impl FnOnce(Time) -> Outcome) {
        if let Some((tuner, ticket, start)) = self.trial.take() {
            let outcome = outcome(start);
            (self.host).tell(tuner, |_, tool| tool.report(ticket, outcome));
        }
    }
}

impl Drop for OpenContext {
    fn drop(&mut self) {
        self.report(|_| Outcome::Untimed);
    }
}

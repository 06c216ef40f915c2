//! What would have been a panic on the CPU, as a shader reports it.

/// A fault other than an index out of range.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Division,
    Assertion,
    Narrowing,
    LoopCut,
}

impl Fault {
    pub(super) const ALL: [Self; 4] = [
        Self::Division,
        Self::Assertion,
        Self::Narrowing,
        Self::LoopCut,
    ];

    /// Its bit in a [`Status`]. The lowest is for an index out of range.
    pub(crate) const fn bit(self) -> u32 {
        2 << self as u32
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Division => "an integer was divided by zero, or the division overflowed",
            Self::Assertion => "an assertion failed",
            Self::Narrowing => {
                "a result fell below zero in a `usize`, or did not fit in `usize` or `isize`, \
                 which have 32 bits on a GPU"
            }
            Self::LoopCut => {
                "the driver ended a loop early (a software driver allows an item about 65,535 \
                 iterations)"
            }
        }
    }
}

/// What a number was checked against.
#[derive(Clone, Copy, Debug)]
pub(super) enum Subject {
    View,
    Scratch,
    Array,
    /// A view's extent, as the bound of a slice.
    Slice,
    /// The number of a view's chunks.
    Chunks,
    /// The number of a view's rows.
    Rows,
    /// A view's rank, as the number of an axis.
    Rank,
}

/// A bounds check: its subject, and which axis of which of the kernel's views that is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    subject: Subject,
    view: usize,
    axis: usize,
}

impl Site {
    const SUBJECTS: [Subject; 7] = [
        Subject::View,
        Subject::Scratch,
        Subject::Array,
        Subject::Slice,
        Subject::Chunks,
        Subject::Rows,
        Subject::Rank,
    ];

    pub(super) fn new(subject: Subject, view: usize, axis: usize) -> Self {
        Self {
            subject,
            view,
            axis,
        }
    }

    /// The same view and axis with another subject. A site in scratch keeps its subject.
    pub(super) fn of(self, subject: Subject) -> Self {
        match self.subject {
            Subject::Scratch => self,
            _ => Self { subject, ..self },
        }
    }

    /// The site as a nonzero word. The view's number is the low half, so a skeleton can add to it.
    pub(super) fn word(self) -> u32 {
        (self.subject as u32 + 1) << 24 | (self.axis as u32) << 16 | self.view as u32
    }

    fn from_word(word: u32) -> Option<Self> {
        let subject = *Self::SUBJECTS.get((word >> 24).checked_sub(1)? as usize)?;
        Some(Self::new(
            subject,
            word as u16 as usize,
            (word >> 16) as u8 as usize,
        ))
    }
}

/// What one kernel reported: the bits of its faults, then the site, the index and the extent of
/// one failed bounds check.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Status(pub(crate) [u32; 4]);

impl Status {
    pub(crate) fn is_clear(self) -> bool {
        self.0[0] == 0
    }

    /// What happened. `name_view` names one of the kernel's views by its number.
    pub(crate) fn describe(self, name_view: impl FnOnce(usize) -> String) -> String {
        let [bits, site, index, extent] = self.0;
        let outside = Site::from_word(site).map(|site| outside(site, index, extent, name_view));
        let others = Fault::ALL
            .into_iter()
            .filter(|fault| bits & fault.bit() != 0);
        let others = others.map(|fault| fault.describe().to_owned());
        outside
            .into_iter()
            .chain(others)
            .collect::<Vec<_>>()
            .join("; ")
    }
}

fn outside(site: Site, index: u32, extent: u32, name: impl FnOnce(usize) -> String) -> String {
    let Site { view, axis, .. } = site;
    let index = match index {
        u32::MAX => format!("{index} (or one below zero, or past 32 bits)"),
        _ => index.to_string(),
    };
    let (what, of, measure) = match site.subject {
        Subject::View => ("index", format!("axis {axis} of {}", name(view)), "extent"),
        Subject::Scratch => ("index", "scratch".to_owned(), "length"),
        Subject::Array => ("index", "an array".to_owned(), "length"),
        Subject::Slice => (
            "slice bound",
            format!("axis {axis} of {}", name(view)),
            "extent",
        ),
        Subject::Chunks => ("chunk", name(view), "number of chunks"),
        Subject::Rows => ("row", name(view), "number of rows"),
        Subject::Rank => ("axis", name(view), "rank"),
    };
    format!("{what} {index} was out of range for {of}, whose {measure} is {extent}")
}
